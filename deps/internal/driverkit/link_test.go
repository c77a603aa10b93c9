package driverkit_test

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/watch"
)

func TestCheckTellsSlowFromSilent(t *testing.T) {
	for name, tc := range map[string]struct {
		roundTrip, longestSilence time.Duration
		written                   int
		heard, slow               bool
	}{
		"silent":                           {roundTrip: time.Hour},
		"a short write":                    {roundTrip: time.Hour, written: 9},
		"a late answer":                    {roundTrip: 4 * time.Second, slow: true},
		"other bytes from the server":      {roundTrip: time.Hour, heard: true, slow: true},
		"behind a burst":                   {roundTrip: time.Hour, written: 1 << 20, slow: true},
		"outlives the library's own limit": {roundTrip: time.Hour, longestSilence: 5 * time.Second, slow: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				link := &driverkit.Link{Conn: talkingSocket{}, LongestSilence: tc.longestSilence}
				ping := func() error {
					ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
					defer cancel()
					return link.Check(ctx, func() error { time.Sleep(tc.roundTrip); return nil })
				}
				link.Published(tc.written)
				if ping() == nil {
					t.Error("the first ping has passed")
				}
				if tc.heard {
					_, _ = link.Read(make([]byte, 1))
				}
				if err := ping(); err == nil || watch.IsWarning(err) != tc.slow {
					t.Errorf("got %v, want a Warning: %v", err, tc.slow)
				}
				time.Sleep(tc.roundTrip)
			})
		})
	}
}

// talkingSocket fills every read.
type talkingSocket struct{ net.Conn }

func (talkingSocket) Read(p []byte) (int, error) { return len(p), nil }
