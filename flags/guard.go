package flags

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/testhooks"
	"github.com/readyfx/readyfx/internal/watch"
)

// maxRunning bounds the calls inside the provider, abandoned ones included.
const maxRunning = 512

var (
	errOff        = notAsked("the flag provider is switched off")
	errStopped    = notAsked("the flag provider has been shut down")
	errConnecting = notAsked("the flag provider is not ready yet")
	errPinsOnly   = &failure{code: openfeature.FlagNotFoundCode, message: "the flag has no pin, and no provider is configured"}
	errFull       = generalFailure(blameNobody, "%d calls to the flag provider have not returned", maxRunning)
)

// A guard decides whether the real provider is asked, and bounds the wait for it.
type guard struct {
	handle *deps.Handle[*connection]
	// dep is the dependency behind handle. Its state is cheaper to read than a whole Status.
	dep       *watch.Dependency
	connector *connector
	// timeout is negative if the provider is called on the caller's goroutine.
	timeout time.Duration
	// running holds a token for each call that is inside the provider.
	running  chan struct{}
	timedOut *failure

	// whileDown stands in for the handle's breaker, as a handle refuses calls unless Up.
	whileDown *breaker.Breaker
}

func newGuard(handle *deps.Handle[*connection], dep *watch.Dependency, c *connector, timeout time.Duration) *guard {
	return &guard{
		handle:    handle,
		dep:       dep,
		connector: c,
		timeout:   timeout,
		running:   make(chan struct{}, maxRunning),
		timedOut:  generalFailure(blameProvider, "the flag provider timed out after %v", timeout),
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

// ask sets answer to the real provider's, or returns why there is none. An answer
// is large, and returning it through each layer would cost more than the rest.
func ask[T any](ctx context.Context, g *guard, q *request[T], answer *openfeature.GenericResolutionDetail[T]) *failure {
	inst, up, failed := g.instance()
	if failed != nil {
		return failed
	}
	if g.timeout < 0 {
		failed = evaluate(ctx, inst, q, answer)
	} else {
		*answer, failed = askInTime(ctx, g, inst, up, *q)
	}
	// A provider that is shutting down may have emptied its store, and its
	// FLAG_NOT_FOUND must not erase a last answer.
	if inst.state() == stateRetired {
		return errStopped
	}
	g.connector.observe(inst, q.key, failed)
	return failed
}

// askInTime takes a copy of q, so that inline calls can keep theirs on the stack.
func askInTime[T any](ctx context.Context, g *guard, inst *instance, up bool, q request[T]) (none openfeature.GenericResolutionDetail[T], failed *failure) {
	done, err := g.admit(ctx, up)
	if err != nil {
		return none, notAsked(err.Error())
	}
	defer func() {
		// An unclear error counts only once a probe has failed too, or one
		// broken flag would open the circuit for the healthy ones.
		if failed != nil && failed.blame != blameFlag && (failed.blame != blameUnclear || inst.lastProbeFailed()) {
			done(failed)
		} else {
			done(nil)
		}
	}()

	var answer openfeature.GenericResolutionDetail[T]
	var refused *failure
	if failed = g.run(ctx, func(ctx context.Context) bool {
		refused = evaluate(ctx, inst, &q, &answer)
		return refused == nil
	}); failed != nil {
		return none, failed // The abandoned call may still write to answer.
	}
	if up {
		g.connector.noteReply(ctx, answer.Reason, refused)
	}
	return answer, refused
}

func (g *guard) admit(ctx context.Context, up bool) (done func(error), err error) {
	if !up {
		return g.whileDown.Allow(ctx)
	}
	_, done, err = g.handle.Acquire(ctx)
	return done, err
}

// run calls fn on a goroutine of its own, and abandons it at the timeout or
// when ctx ends. If run returns nil, fn has returned.
func (g *guard) run(ctx context.Context, fn func(context.Context) (ok bool)) *failure {
	select {
	case g.running <- struct{}{}:
	default:
		return errFull
	}
	callCtx, cancel := context.WithTimeout(ctx, g.timeout)
	defer cancel()
	result := make(chan bool, 1)
	go func() {
		defer func() { <-g.running }()
		result <- fn(callCtx)
	}()

	select {
	case ok := <-result:
		// A provider that honours its context reports the timeout as an error of its own.
		if ok || callCtx.Err() == nil {
			return nil
		}
	case <-callCtx.Done():
	}
	if err := ctx.Err(); err != nil {
		return &failure{code: openfeature.GeneralCode, message: fmt.Sprint("the caller stopped waiting for the flag provider: ", err)}
	}
	return g.timedOut
}

// track bypasses the circuit: providers queue events, so a success proves nothing.
func (g *guard) track(ctx context.Context, send func(openfeature.Tracker)) {
	inst, _, why := g.instance()
	if why != nil {
		return
	}
	tracker, ok := inst.provider.(openfeature.Tracker)
	if !ok {
		return
	}
	call := func(context.Context) bool {
		return safely("Track", func() error { send(tracker); return nil }) == nil
	}
	if g.timeout < 0 {
		call(ctx)
		return
	}
	_ = g.run(ctx, call) // Track has no way to report a failure
}
