package deps_test

import (
	"context"
	"testing"
	"time"

	"github.com/readyfx/readyfx/deps"
)

func TestStateValuesAndNames(t *testing.T) {
	for value, state := range []deps.State{deps.Connecting, deps.Up, deps.Down, deps.Off, deps.Stopped} {
		equal(t, state.String(), int(state), value)
	}
	for value, name := range []string{"connecting", "up", "down", "off", "stopped", "State(5)"} {
		equal(t, name, deps.State(value).String(), name)
	}
}

const downAfter = 3 // It is the default.

var events = map[string]func(*steered){
	"a check passes": func(s *steered) { s.answer(nil) },
	"a check fails":  func(s *steered) { s.failChecks(1) },
	"all but the last of DownAfter checks fail": func(s *steered) { s.failChecks(downAfter - 1) },
	"DownAfter checks fail":                     func(s *steered) { s.failChecks(downAfter) },
	"switched off":                              func(s *steered) { noError(s.t, s.registry.Switch("events", false)) },
	"switched on":                               func(s *steered) { noError(s.t, s.registry.Switch("events", true)) },
	"stopped":                                   func(s *steered) { noError(s.t, s.stop()) },
}

// Each event is tried in each state. One that the table leaves out changes nothing.
func TestEachEventInEachState(t *testing.T) {
	for from, moves := range map[deps.State]map[string]deps.State{
		deps.Connecting: {
			"a check passes": deps.Up, "a check fails": deps.Down,
			"all but the last of DownAfter checks fail": deps.Down, "DownAfter checks fail": deps.Down,
			"switched off": deps.Off, "stopped": deps.Stopped,
		},
		deps.Up:      {"DownAfter checks fail": deps.Down, "switched off": deps.Off, "stopped": deps.Stopped},
		deps.Down:    {"a check passes": deps.Up, "switched off": deps.Off, "stopped": deps.Stopped},
		deps.Off:     {"switched on": deps.Connecting, "stopped": deps.Stopped},
		deps.Stopped: {},
	} {
		for name, event := range events {
			bubble(t, name+" while "+from.String(), func(t *testing.T) {
				want, listed := moves[name]
				if !listed {
					want = from
				}
				s := steer(t, from)
				event(s)
				equal(t, "state", s.state(), want)
			})
		}
	}
}

// steered is an application whose one dependency's checks wait for their results.
type steered struct {
	*app
	results chan error
}

func steer(t *testing.T, to deps.State) *steered {
	s := &steered{results: make(chan error)}
	var f fake
	f.check.set(func(ctx context.Context) error {
		select {
		case err := <-s.results:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	s.app = started(t, deps.Optional("events", f.building(), deps.AttemptTimeout(time.Hour)))
	if name, ok := map[deps.State]string{
		deps.Up: "a check passes", deps.Down: "a check fails", deps.Off: "switched off", deps.Stopped: "stopped",
	}[to]; ok {
		events[name](s)
	}
	equal(t, "state at the outset", s.state(), to)
	return s
}

func (s *steered) state() deps.State { return s.status("events").State }

func (s *steered) failChecks(n int) {
	for range n {
		s.answer(errRefused)
	}
}

// answer gives the next check its result, if one comes.
func (s *steered) answer(result error) {
	select {
	case s.results <- result:
	case <-time.After(time.Minute):
	}
}
