package wiring_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"
	"testing/synctest"

	"github.com/readyfx/readyfx/deps/internal/wiring"
	"github.com/readyfx/readyfx/internal/watch"
)

type state struct {
	origin string
	life   context.Context
}

// Its check and its close return where the client's state came from.
var kind = wiring.Kind[int, state]{
	Name:  "store",
	Adopt: func(int) *state { return &state{"adopted", context.Background()} },
	Life:  func(s *state) context.Context { return s.life },
	Check: func(s *state, _ context.Context) error { return errors.New(s.origin) },
	Close: func(s *state, _ context.Context) error { return errors.New(s.origin) },
}

func TestAClientKeepsItsStateUntilItIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var closers []context.CancelFunc
		driver := kind.Building(func() (int, *state, error) {
			life, end := context.WithCancel(t.Context())
			closers = append(closers, end)
			return len(closers), &state{"built", life}, nil
		})
		first, _ := driver.New()
		second, _ := driver.New()
		check := func(client int) error { return driver.Check(t.Context(), client) }
		got := []error{check(first), check(9), driver.Close(t.Context(), first), check(first), check(second)}
		closers[1]()
		synctest.Wait()
		if got, want := fmt.Sprint(append(got, check(second))), "[built adopted built adopted built adopted]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if driver.Recover != nil || driver.Guard != nil {
			t.Error("the driver has a function that its kind lacks")
		}
	})
}

func TestOnlyAFailedLookupIsNotMisconfigured(t *testing.T) {
	for cause, want := range map[error]bool{errors.New("no host"): true, &net.DNSError{Err: "timeout"}: false} {
		_, err := kind.Building(func() (int, *state, error) { return 0, nil, cause }).New()
		if watch.IsMisconfigured(err) != want || err.Error() != "store: "+cause.Error() {
			t.Errorf("got %v, want it named, and Misconfigured: %v", err, want)
		}
	}
}
