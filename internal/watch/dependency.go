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

	view        atomic.Pointer[view]
	abandoned   atomic.Int32 // Dial, New and Check calls that have not returned
	openCloses  atomic.Int32 // Close calls likewise
	recovering  atomic.Bool
	broken      atomic.Bool    // by a test; changes under mu
	mended      chan struct{}  // holds a token when the next round is due at once
	closeFailed atomic.Bool    // an old client has failed to close in this outage
	tasks       sync.WaitGroup // watchers, and clients on their way to Close
	released    chan struct{}  // closed when a Provided client may be checked
	firstUp     chan struct{}  // closed when start need wait no longer
	closing     chan struct{}  // closed when retired clients may wait no longer

	mu          sync.Mutex
	connector   *Connector
	session     *Session
	pinned      bool // the graph may hold the bare client, so it is never replaced
	inGraph     bool // and it has asked for it
	launched    bool
	stopWatcher context.CancelFunc // called under mu, so a cancelled watcher changes nothing
	attempts    int
	lastUp      time.Time
	lastCheck   time.Time
	checkTook   time.Duration
	startBy     time.Time // of a critical start, once its turn has come
}

// view is what readers see of a dependency, without a lock.
type view struct {
	Status
	session *Session
	changed chan struct{} // closed when State changes

	checkTook                time.Duration
	firstTried, firstSettled time.Time // its step of the start
}

func newDependency(r *Registry, spec *Spec) *Dependency {
	d := &Dependency{
		Spec:        spec,
		registry:    r,
		connector:   spec.Connector,
		released:    make(chan struct{}),
		firstUp:     make(chan struct{}),
		closing:     make(chan struct{}),
		mended:      make(chan struct{}, 1),
		stopWatcher: func() {},
	}
	v := &view{Status: Status{Spec: spec, Since: time.Now()}, changed: make(chan struct{})}
	if (spec.Connector != nil && spec.Connector.Off) || (!spec.Critical && r.listedOff(spec.Name)) || r.leavesOut(spec.Name) {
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
