package watch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/status"
)

// Dependency is one declaration in one application.
type Dependency struct {
	*Spec
	Calls    Calls
	registry *Registry

	view atomic.Pointer[view]
	// abandoned counts the Open, Check and Fetch calls that have not returned.
	abandoned atomic.Int32
	// openCloses counts the Close calls that have not returned.
	openCloses atomic.Int32
	// recovering is set while a Recover call has not returned.
	recovering atomic.Bool
	// closeFailed is set once an old client has failed to close in this outage.
	closeFailed atomic.Bool
	// tasks holds the watchers, and the clients that are on their way to Close.
	tasks sync.WaitGroup

	wake     chan struct{} // It holds a token when the next round is due at once.
	released chan struct{} // It is closed when a Provided client may be checked.
	firstUp  chan struct{} // It is closed when the start need wait no longer.
	closing  chan struct{} // It is closed when retired clients may wait no longer.

	mu sync.Mutex
	// baseDriver is nil until the graph has built it. Rounds use activeDriver,
	// which is the same unless there is an override.
	baseDriver, activeDriver *Driver
	override                 func(*Driver) *Driver
	session                  *Session
	// keepClient is set once the graph may hold the bare client, which is then
	// never replaced. inGraph is set once the graph has asked for it.
	keepClient, inGraph bool
	launched            bool
	// stopWatcher is called under mu, so that a cancelled watcher changes nothing.
	stopWatcher context.CancelFunc
	attempts    int
	lastUp      time.Time
	lastCheck   time.Time
	checkTook   time.Duration
	// startBy is the deadline of a critical start, once its turn has come.
	startBy time.Time
}

// view is what readers see of a dependency, without a lock.
type view struct {
	Status
	session *Session
	changed chan struct{} // It is closed when State changes.

	checkTook time.Duration
	// firstTried and firstSettled bound the dependency's step of the start.
	firstTried, firstSettled time.Time
}

func newDependency(r *Registry, spec *Spec) *Dependency {
	d := &Dependency{
		Spec:        spec,
		registry:    r,
		released:    make(chan struct{}),
		firstUp:     make(chan struct{}),
		closing:     make(chan struct{}),
		wake:        make(chan struct{}, 1),
		stopWatcher: func() {},
	}
	d.setDriver(spec.Driver)
	v := &view{Status: Status{Spec: spec, Since: time.Now()}, changed: make(chan struct{})}
	if (spec.Driver != nil && spec.Driver.Off) || (!spec.Critical && r.listedOff(spec.Name)) || r.leavesOut(spec.Name) {
		v.State = Off
		close(d.firstUp)
	}
	d.view.Store(v)
	if !spec.Provided {
		close(d.released)
	}
	return d
}

// State returns the current state.
func (d *Dependency) State() State { return d.view.Load().State }

// Status returns the current status.
func (d *Dependency) Status() Status {
	v := d.view.Load()
	status := v.Status
	if v.session != nil && v.session.Breaker != nil {
		status.Breaker = v.session.Breaker.State()
	}
	return status
}

// moveTo makes every transition, and publishes what else has changed. The
// caller holds d.mu.
func (d *Dependency) moveTo(state State, cause error) {
	old := d.view.Load()
	v := *old
	v.State, v.Err, v.Misconfigured = state, cause, IsMisconfigured(cause)
	v.session, v.LastUp, v.LastCheck, v.checkTook = d.session, d.lastUp, d.lastCheck, d.checkTook
	if state == old.State && v.Misconfigured == old.Misconfigured {
		d.view.Store(&v)
		return
	}
	if state != old.State {
		v.Since, v.changed = time.Now(), make(chan struct{})
		defer close(old.changed)
	}
	d.logChange(old.Status, v.Status)
	d.registry.recorder.Note(status.OfDependency, d.Name, state.String(), textOf(cause))
	if d.FailsReadiness {
		d.registry.unready.Add(oneIf(state == Down) - oneIf(old.State == Down))
	}
	settles := (state == Up || state == Off) && !isClosed(d.firstUp)
	if settles {
		v.firstSettled = v.Since
	}
	d.view.Store(&v)
	d.registry.feed.publish(d)
	if settles {
		close(d.firstUp)
	}
}

// MarkDown takes a launched dependency Down without a round, unless it is Off or
// Stopped. The next round that passes brings it Up again.
func (d *Dependency) MarkDown(cause error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if state := d.State(); d.launched && state != Off && state != Stopped {
		d.moveTo(Down, cause)
	}
}

// CheckNow has the next round begin at once. It reports whether the dependency
// has been launched, and so has rounds at all.
func (d *Dependency) CheckNow() (launched bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	select {
	case d.wake <- struct{}{}:
	default:
	}
	return d.launched
}

// Wait blocks until the dependency is Up or cannot become so by itself, and
// returns the state that it found.
func (d *Dependency) Wait(ctx context.Context) (State, error) {
	for {
		v := d.view.Load()
		if v.State != Connecting && v.State != Down {
			return v.State, nil
		}
		select {
		case <-v.changed:
		case <-d.registry.checks.Done():
			return d.State(), nil
		case <-ctx.Done():
			return v.State, ctx.Err()
		}
	}
}

func oneIf(condition bool) int32 {
	if condition {
		return 1
	}
	return 0
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// closeOnce closes a channel that only the holder of a lock closes.
func closeOnce(c chan struct{}) {
	if !isClosed(c) {
		close(c)
	}
}
