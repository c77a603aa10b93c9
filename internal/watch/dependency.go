package watch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/internal/status"
)

// Dependency is one declaration in one application.
type Dependency struct {
	*Spec
	registry *Registry
	counts   counts
	evidence evidence

	view atomic.Pointer[view]
	// abandoned counts the Open, Check and Fetch calls that have not returned.
	abandoned atomic.Int32
	// openCloses counts the Close calls that have not returned.
	openCloses atomic.Int32
	// recovering is set while a Recover call has not returned.
	recovering atomic.Bool
	// closeFailed is set once an old client has failed to close in this outage.
	closeFailed atomic.Bool
	// failedStart is set if a critical dependency has missed its timeout or is misconfigured.
	failedStart atomic.Bool
	// used is set once the service has been given the client.
	used atomic.Bool
	// consumers counts the functions given to Consume that are running.
	consumers atomic.Int32
	// checkingSince is when the round that is under way began, and nil between rounds.
	checkingSince atomic.Pointer[time.Time]
	// lostAt is when a client that had closed for good was last retired.
	lostAt atomic.Pointer[time.Time]
	// tasks holds the watchers, and the clients that are on their way to Close.
	tasks sync.WaitGroup

	// oldClients ends at the end of the stop, and with it the closing of old clients.
	oldClients        context.Context
	abandonOldClients context.CancelFunc

	wake     chan struct{} // It holds a token when the next round is due at once.
	prompted chan struct{} // It holds a token when the next round is due soon.
	wanted   chan struct{} // It holds a token when a call has found the dependency Down.
	released chan struct{} // It is closed when a Provided client may be checked.
	firstUp  chan struct{} // It is closed when the start need wait no longer.
	closing  chan struct{} // It is closed when the stop begins to close the dependency.
	cutoff   chan struct{} // It is closed when running calls are waited for no longer.

	mu stateMutex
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
	warnings    warnings
	// failedChecks counts those in a row while Up, and repliesBeforeRun the replies before the first.
	failedChecks     int
	repliesBeforeRun uint64
	attempts         int
	lastUp           time.Time
	lastCheck        time.Time
	checkTook        time.Duration
	checkResult      status.CheckResult
	// checksSawFault is set if one has failed since the last that passed, which began at lastPassBegan.
	checksSawFault bool
	lastPassBegan  time.Time
	// recoveredAt is when a fault that the checks had seen was last found to be over.
	recoveredAt time.Time
	// startBy is the deadline of a critical start, once its turn has come.
	startBy time.Time
}

// stateMutex makes whoever has changed the state wait for the change to be logged,
// but only after unlocking, because a log handler may block.
type stateMutex struct {
	sync.Mutex
	awaitLog func()
}

func (m *stateMutex) Unlock() {
	awaitLog := m.awaitLog
	m.awaitLog = nil
	m.Mutex.Unlock()
	if awaitLog != nil {
		awaitLog()
	}
}

// view is what readers see of a dependency, without a lock.
type view struct {
	Status
	session *Session
	changed chan struct{} // It is closed when State changes, or the session does while Up.
	// admitsTrials is set if a call now and then may find out whether Down is true.
	admitsTrials bool

	checkTook   time.Duration
	checkResult status.CheckResult
	recoveredAt time.Time
	// callsFail is set while the service's calls fail, with no reply among them.
	callsFail bool
	// firstTried and firstSettled bound the dependency's step of the start.
	firstTried, firstSettled time.Time
	// firstAttempt is when that began. For one that starts Off, it is no step of the start.
	firstAttempt time.Time
}

func newDependency(r *Registry, spec *Spec) *Dependency {
	d := &Dependency{
		Spec:        spec,
		registry:    r,
		released:    make(chan struct{}),
		firstUp:     make(chan struct{}),
		closing:     make(chan struct{}),
		cutoff:      make(chan struct{}),
		prompted:    make(chan struct{}, 1),
		wanted:      make(chan struct{}, 1),
		wake:        make(chan struct{}, 1),
		stopWatcher: func() {},
	}
	d.evidence.epoch = time.Now()
	d.oldClients, d.abandonOldClients = context.WithCancel(context.Background())
	d.setDriver(spec.Driver)
	v := &view{Status: Status{Spec: spec, Since: time.Now()}, changed: make(chan struct{})}
	if (spec.Driver != nil && spec.Driver.Off) || (!spec.Critical && r.listedOff(spec.Name)) || r.leavesOut(spec.Name) {
		v.State = Off
		close(d.firstUp)
	}
	d.view.Store(v)
	r.criticalMissing.Add(oneIf(spec.Critical && v.State != Off))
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
	if v.session != nil {
		status.Breaker = breaker.State(v.session.gate.State())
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
	v.checkResult, v.recoveredAt = d.checkResult, d.recoveredAt
	if state != Up {
		d.warnings.check, d.failedChecks = nil, 0
		d.warnings.failing, d.warnings.refusing, d.warnings.shedding = passing{}, passing{}, passing{}
	}
	if v.Warning = nil; state == Up {
		v.Warning = d.warnings.current()
	}
	v.callsFail = d.warnings.failing.err != nil && !d.evidence.mixed
	d.evidence.replyMatters.Store(state == Down || d.warnings.failing.err != nil)
	v.admitsTrials = state == Down && v.session != nil && v.session.driver.Watch != nil &&
		d.callsOverrule(cause) && (!v.Misconfigured || !d.lastUp.IsZero())
	if v.admitsTrials && !old.admitsTrials {
		v.session.trials.schedule()
	}

	if state != old.State || state == Up && v.session != old.session {
		v.changed = make(chan struct{})
		defer close(old.changed)
	}

	moved := state != old.State || v.Misconfigured != old.Misconfigured
	if !moved && sameWarning(old.Warning, v.Warning) {
		d.view.Store(&v)
		return
	}
	if state != old.State {
		v.Since = time.Now()
		d.countForReadiness(old.State, state)
	}
	if (state == Up || state == Off) && !isClosed(d.firstUp) {
		v.firstSettled = v.Since
		defer close(d.firstUp)
	}
	d.view.Store(&v)
	d.registry.feed.publish(d)
	if moved {
		d.logChange(old.Status, v.Status)
	}
	if state == Up && !sameWarning(old.Warning, v.Warning) {
		d.logWarning(v.Warning)
	}
}

// republish publishes a change of the warnings. The caller holds d.mu.
func (d *Dependency) republish() {
	if v := d.view.Load(); !isClosed(d.closing) {
		d.moveTo(v.State, v.Err)
	}
}

func (d *Dependency) countForReadiness(from, to State) {
	missing := func(s State) int32 { return oneIf(s != Up && s != Off) }
	if d.Critical {
		d.registry.criticalMissing.Add(missing(to) - missing(from))
	}
	if d.FailsReadiness {
		d.registry.unready.Add(oneIf(to == Down) - oneIf(from == Down))
	}
}

// CheckSoon brings the next round forward, as far as the pace allows.
func (d *Dependency) CheckSoon() { signal(d.prompted) }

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
	signal(d.wake)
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
		case <-d.registry.serving.Done():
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

// signal leaves a token in a channel that has room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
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
