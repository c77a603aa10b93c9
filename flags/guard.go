package flags

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/testhooks"
	"github.com/readyfx/readyfx/internal/watch"
)

var (
	errOff        = notAsked("the flag provider is switched off")
	errStopped    = notAsked("the flag provider has been shut down")
	errConnecting = notAsked("the flag provider is not ready yet")
	errPinsOnly   = &failure{code: openfeature.FlagNotFoundCode, message: "the flag has no pin, and no provider is configured"}
)

// A guard decides whether the real provider is asked.
type guard struct {
	handle *deps.Handle[*connection]
	// dep is the dependency behind handle. Its state is cheaper to read than a whole Status.
	dep       *watch.Dependency
	connector *connector
	limit     waitLimit

	// whileDown stands in for the handle's breaker, as a handle refuses calls unless Up.
	whileDown *breaker.Breaker
}

func newGuard(handle *deps.Handle[*connection], dep *watch.Dependency, c *connector, timeout time.Duration) *guard {
	return &guard{
		handle:    handle,
		dep:       dep,
		connector: c,
		limit:     waitLimit{timeout, timedOut(timeout)},
		whileDown: breaker.New(dependencyName, breaker.Config{}),
	}
}

// instance returns the instance to ask and whether it is Up, or why there is none.
func (g *guard) instance() (inst *instance, up bool, why *failure) {
	state := g.dep.State()
	var cause error
	if state != watch.Up {
		status := g.dep.Status()
		state, cause = status.State, status.Err
	}
	inst = g.connector.current.Load()
	switch {
	case g.connector.build == nil:
		return nil, false, errPinsOnly
	case state == watch.Off:
		return nil, false, errOff
	case state == watch.Stopped:
		return nil, false, errStopped
	case state == watch.Down && errors.Is(cause, testhooks.ErrBroken):
		return nil, false, notAsked(cause.Error()) // a test is after the fallbacks, not the provider's cache
	case inst != nil && inst.state() == stateReady:
		return inst, state == watch.Up, nil
	case cause != nil:
		return nil, false, notAsked(cause.Error())
	case inst != nil && inst.state() == stateFatal:
		return nil, false, notAsked(inst.reportedFailure().message)
	}
	return nil, false, errConnecting
}

// ask sets answer to the real provider's and remembers it, or returns why there is none.
// f is nil for a key that the table lacks.
func ask[T any](ctx context.Context, g *guard, f *flag, q *request[T], answer *openfeature.GenericResolutionDetail[T]) *failure {
	// What a caller does after its own caller has hung up still has to obey a kill switch.
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	if g.dep.State() == watch.Connecting {
		waiting, cancel := untilDeadline(ctx)
		g.dep.AwaitFirstContact(waiting)
		cancel()
	}
	inst, up, failed := g.instance()
	if failed != nil {
		return failed
	}
	a := asker{table: g.connector.table, inst: inst}
	q.asked = a.table.questions.Add(1)
	if g.limit.timeout > 0 {
		a.timeout = max(g.limit.timeout, longestWait)
		*answer, failed = askInTime(ctx, g, a, up, f, *q)
		return failed
	}
	v, certain, failed := consult(ctx, a, f, q, answer)
	if failed = inst.vouchFor(failed); failed == nil {
		remember(ctx, a, f, q, answer, v, certain)
	}
	return failed
}

// vouchFor notes an evaluation's failure, and returns one too if the instance has been
// retired meanwhile. A provider that is shutting down may have emptied its store.
func (inst *instance) vouchFor(failed *failure) *failure {
	if inst.state() == stateRetired {
		return errStopped
	}
	if failed != nil {
		inst.observe(failed)
	}
	return failed
}

// askInTime takes a copy of q, so that inline calls can keep theirs on the stack. An
// answer that comes too late for its caller is remembered for the next.
func askInTime[T any](ctx context.Context, g *guard, a asker, up bool, f *flag, q request[T]) (none openfeature.GenericResolutionDetail[T], _ *failure) {
	waiting, cancel := untilDeadline(ctx)
	defer cancel()
	ctx = context.WithoutCancel(ctx)
	done, err := g.admit(ctx, up)
	if err != nil {
		refreshIfSlow(ctx, a, f, q)
		return none, notAsked(err.Error())
	}
	var answer openfeature.GenericResolutionDetail[T]
	var failed *failure
	var answered atomic.Bool // The two above may be read once it is set.
	var givenUp atomic.Bool
	giveUp := func(cause *failure) { givenUp.Store(true); a.inst.observe(cause); done(cause) }
	late := g.limit.run(waiting, &a.inst.hungEvaluations, giveUp, func(renew func()) {
		forCaller := a
		forCaller.renew = renew
		v, certain, why := consult(ctx, forCaller, f, &q, &answer)
		failed = a.inst.vouchFor(why)
		answered.Store(true)
		if slow := failed == nil && givenUp.Load(); slow != a.inst.answersLate.Load() {
			a.inst.answersLate.Store(slow)
		}
		// An unclear error counts only once a probe has failed too, or one
		// broken flag would open the circuit for the healthy ones.
		if failed != nil && (failed.blame == blameProvider || failed.blame == blameUnclear && a.inst.lastProbeFailed()) {
			done(failed)
		} else {
			done(nil)
		}
		if failed != nil {
			return
		}
		if up && certain {
			g.connector.noteReply(ctx, answer.Reason)
		}
		remember(ctx, a, f, &q, &answer, v, certain)
	})
	if !answered.Load() {
		return none, late
	}
	return answer, failed
}

// refreshIfSlow asks for a flag with nobody waiting, if the service was last seen to answer
// late. Its timeouts keep the circuit open, and a kill switch must arrive all the same.
// One such question runs for each flag.
func refreshIfSlow[T any](ctx context.Context, a asker, f *flag, q request[T]) {
	if !a.inst.answersLate.Load() || a.inst.hungEvaluations.Load() >= maxHung {
		return
	}
	if _, running := a.inst.refreshing.LoadOrStore(q.key, struct{}{}); running {
		return
	}
	a.inst.hungEvaluations.Add(1)
	go func() {
		defer a.inst.refreshing.Delete(q.key)
		defer a.inst.hungEvaluations.Add(-1)
		var answer openfeature.GenericResolutionDetail[T]
		v, certain, failed := consult(ctx, a, f, &q, &answer)
		if failed = a.inst.vouchFor(failed); failed == nil {
			remember(ctx, a, f, &q, &answer, v, certain)
		} else if failed.blame == blameProvider || a.inst.lastProbeFailed() {
			a.inst.answersLate.Store(false)
		}
	}()
}

func (g *guard) admit(ctx context.Context, up bool) (done func(error), err error) {
	if !up {
		return g.whileDown.Allow(ctx)
	}
	_, done, err = g.handle.Acquire(ctx)
	return done, err
}

// track bypasses the circuit: providers queue events, so a success proves nothing.
func (g *guard) track(ctx context.Context, send func(context.Context, openfeature.Tracker)) {
	g.dep.AwaitFirstContact(ctx)
	inst, _, why := g.instance()
	if why != nil {
		return
	}
	tracker, ok := inst.provider.(openfeature.Tracker)
	if !ok {
		return
	}
	// Track has no way to report a failure.
	call := func() { _ = safely("Track", func() error { send(ctx, tracker); return nil }) }
	if g.limit.timeout < 0 {
		call()
		return
	}
	_ = g.limit.run(ctx, &inst.hungTracks, func(*failure) {}, func(func()) { call() })
}
