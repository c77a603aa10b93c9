package properties

import (
	"context"
	"errors"
	"time"

	"github.com/readyfx/readyfx/deps"
)

// A fault is how a driver's function, a call or a hook behaves.
type fault struct {
	Kind  faultKind
	Takes time.Duration
}

type faultKind string

const (
	none          faultKind = ""
	refuses       faultKind = "refuses"
	misconfigured faultKind = "misconfigured"
	panics        faultKind = "panics"
	hangs         faultKind = "hangs"     // until its context ends
	stuck         faultKind = "stuck"     // until it is freed, whatever its context says
	slow          faultKind = "slow"      // succeeds in the end, unless its context ends
	late          faultKind = "late"      // succeeds in the end, whatever its context says
	cleansUp      faultKind = "cleans up" // is slow, and needs cleanUpTime once its context has ended
)

const (
	longestDelay = 4 * time.Second
	longestFlush = 11 * time.Second
	cleanUpTime  = 2 * time.Second
	secret       = "hunter2"
	complaint    = "the server is sick"
)

var (
	errSick          = errors.New(complaint + ": store://app:" + secret + "@server, https://server/v2/" + secret)
	errMisconfigured = deps.Misconfigured(errSick)
)

func (f fault) act(ctx context.Context, freed <-chan struct{}) error {
	switch f.Kind {
	case refuses:
		return errSick
	case misconfigured:
		return errMisconfigured
	case panics:
		panic(errSick)
	case hangs:
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-freed:
			return errSick
		}
	case stuck:
		<-freed
		return errSick
	case slow, cleansUp:
		select {
		case <-time.After(f.Takes):
		case <-ctx.Done():
			if f.Kind == cleansUp {
				time.Sleep(cleanUpTime)
			}
			return ctx.Err()
		}
	case late:
		time.Sleep(f.Takes)
	}
	return nil
}

// neverPasses reports whether every attempt of that length fails.
func (f fault) neverPasses(attempt time.Duration) bool {
	return f.Kind != none && (f.Takes == 0 || f.Takes > attempt)
}

// inTime reports whether the library still wants a result.
func inTime(ctx context.Context) bool {
	deadline, has := ctx.Deadline()
	return ctx.Err() == nil && (!has || time.Now().Before(deadline))
}
