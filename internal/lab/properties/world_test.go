package properties

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

// A world plays one plan in a synctest bubble, and records what happens. A zero
// time means "not yet".
type world struct {
	plan
	servers  []*server
	named    map[string]*server
	service  *lifecycle.Service
	registry *deps.Registry
	routes   http.Handler
	log      *pipe
	releases []func() // of the holds, which the schedule's goroutine alone uses
	tasks    sync.WaitGroup
	signal   chan struct{} // closed to ask main to stop
	over     chan struct{} // closed at the end, to free all that is stuck

	mu         sync.Mutex // never held while the library is called
	admin      http.Handler
	app        *fx.App
	cancel     context.CancelFunc // of the start or the stop, whichever is under way
	hooks      []*hook
	requests   []*request
	holds      int
	heartbeat  *lifecycle.Heartbeat
	lastBeat   time.Time
	sawReady   bool // or the start has ended with no hold
	signalled  bool
	startErr   error // of fx.New or Start
	stopErr    error
	journal    []entry
	violations []string
	reached    map[string]bool

	began, built, startEnded, interrupted  time.Time
	stopBegan, drained, closing, stopEnded time.Time
	drainingInNew                          bool
	cancelled                              bool // fx has given up on the start or the stop
}

func newWorld(p plan) *world {
	w := &world{plan: p, log: newPipe(p.LogBlocked), began: time.Now(), signal: make(chan struct{}), over: make(chan struct{}), reached: map[string]bool{}, named: map[string]*server{}}
	for i, d := range p.Deps {
		w.servers = append(w.servers, &server{
			depPlan: d, world: w, index: i, fault: d.Fault, faultSince: w.began, freed: make(chan struct{}),
			everFaulty: d.Fault.Kind != none || d.FaultyNew, on: !d.Off, everSettled: d.Off,
		})
		w.named[d.Name] = w.servers[i]
	}
	return w
}

func (w *world) play() {
	ended := make(chan struct{})
	go func() { defer close(ended); w.main() }()
	synctest.Wait()
	afterwards := 0 // steps on an application that has ended
	for _, s := range w.Steps {
		if s.Gap > 0 {
			time.Sleep(s.Gap)
			w.look()
		}
		w.take(s)
		if isClosed(ended) && !w.cancelled {
			if afterwards++; afterwards > 2 {
				break
			}
		}
	}
	w.look()
	w.sendSignal()
	<-ended
	if w.cancelled { // the clean-up goes on in the background
		time.Sleep(w.StopTimeout + fx.DefaultTimeout)
	}
	w.look()

	// The library must not need this to end what it owns, but it cannot end what is stuck.
	close(w.over)
	w.log.empty()
	for _, s := range w.servers {
		s.setFault(fault{})
	}
	w.tasks.Wait()
	time.Sleep(longestDelay + longestFlush) // a late Dial or OnStart, and then its Close or OnStop
	synctest.Wait()
	w.locked(func() {
		w.judgeStart()
		w.judgeStop()
		w.judgeSecrets()
	})
}

// main does what fx.App.Run does, with a channel in the place of signals.
func (w *world) main() {
	app := fx.New(w.options()...)
	if err := app.Err(); err != nil {
		w.locked(func() { w.startErr, w.startEnded = err, time.Now(); w.note("fx.New fails: %v", err) })
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), w.StartTimeout)
	defer cancel()
	w.locked(func() { w.app, w.built, w.cancel = app, time.Now(), cancel; w.note("Start") })
	err := app.Start(ctx)
	w.locked(func() {
		w.note("Start returns %v", err)
		w.startErr, w.startEnded, w.cancel = err, time.Now(), nil
		// Behind a blocked log Start returns late, and a dependency may have gone Down since.
		w.sawReady = w.sawReady || err == nil && w.holds == 0 && w.log.lag(time.Now()) == 0
	})
	if err == nil {
		<-w.signal
		w.stop()
	}
}

func (w *world) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), w.StopTimeout)
	defer cancel()
	w.locked(func() { w.stopBegan, w.cancel = time.Now(), cancel; w.note("Stop") })
	err := w.app.Stop(ctx)
	w.locked(func() {
		w.note("Stop returns %v", err)
		w.stopErr, w.stopEnded, w.cancel = err, time.Now(), nil
		w.reachIf(w.served() && w.log.blocked(), "a stop behind a blocked log")
	})
}

// sendSignal stands in for SIGTERM, which cannot enter a bubble. During the
// start it calls Stop, which aborts the start the way a signal does.
func (w *world) sendSignal() {
	w.settle()
	w.locked(func() {
		if w.signalled {
			return
		}
		w.signalled = true
		close(w.signal)
		if w.starting() && w.interrupted.IsZero() {
			w.interrupted = time.Now()
			w.reach("a stop during the start")
			w.spawn(w.stop)
		}
	})
}

// cancelContext makes fx give up on the start or the stop.
func (w *world) cancelContext() {
	w.settle()
	w.locked(func() {
		if w.cancel == nil {
			return
		}
		w.reachIf(w.starting(), "a cancelled start")
		w.reachIf(w.served(), "a cancelled stop")
		if w.starting() && w.interrupted.IsZero() {
			w.interrupted = time.Now()
		}
		w.cancelled = true
		w.cancel()
	})
}

func (w *world) starting() bool { return !w.built.IsZero() && w.startEnded.IsZero() }
func (w *world) served() bool   { return !w.startEnded.IsZero() && w.startErr == nil }
func (w *world) serving() bool  { return w.served() && w.stopBegan.IsZero() }

// ending reports whether the application may be closing its dependencies.
func (w *world) ending() bool {
	return isClosed(w.service.Draining()) || w.built.IsZero() // fx.New may have failed
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (w *world) spawn(task func()) { w.tasks.Go(task) }

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// note, want and reach need the lock.
func (w *world) note(format string, args ...any) {
	w.journal = append(w.journal, entry{time.Since(w.began), format, args})
}

func (w *world) want(holds bool, format string, args ...any) {
	if !holds {
		w.violations = append(w.violations, fmt.Sprintf(format, args...))
		w.note("VIOLATION: "+format, args...)
	}
}

func (w *world) reach(state string) { w.reached[state] = true }

func (w *world) reachIf(holds bool, state string) {
	if holds {
		w.reach(state)
	}
}

func (w *world) report() string {
	var journal strings.Builder
	for _, e := range w.journal {
		fmt.Fprintln(&journal, e.at, fmt.Sprintf(e.format, e.args...))
	}
	return fmt.Sprintf("%+v\n\n%s\n%s", w.plan, &journal, w.log.String())
}

// An entry of the journal is formatted only if the schedule fails.
type entry struct {
	at     time.Duration
	format string
	args   []any
}
