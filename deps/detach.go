package deps

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/admission"
	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/watch"
)

// detachGrace lets a function that does honour its context return by itself.
const detachGrace = 10 * time.Millisecond

// ending is how a function on a goroutine of its own has ended.
type ending[R any] struct {
	result   R
	err      error
	returned bool
	panicked any
}

// callDetached runs fn on a goroutine of its own, so that the caller's wait can end
// with the context though fn's does not. Ending fn itself would take closing its
// connection, and with it other callers' work. A call that is left running keeps its
// slot in the breaker, which so bounds how many there are, unless the client's queue does.
func callDetached[T, R any](dep *watch.Dependency, session *watch.Session, call *admission.Call, client T, fn func(context.Context, T) (R, error)) (none R, _ error) {
	var decided atomic.Bool // The first to set it decides whether the caller gets the ending.
	ended := make(chan ending[R], 1)
	settled := make(chan struct{})
	ctx, returned := session.ContextFor(call)
	go func() {
		var e ending[R]
		defer func() {
			e.panicked = recover()
			returned()
			if decided.CompareAndSwap(false, true) {
				ended <- e
				return
			}
			<-settled
			call.Close()
			if e.panicked != nil {
				dep.Warn("a call panicked after its caller had stopped waiting", &bounded.PanicError{Text: fmt.Sprint(e.panicked), Stack: debug.Stack()})
			}
		}()
		e.result, e.err = fn(ctx, client)
		e.returned = true
	}()

	var e ending[R]
	select {
	case e = <-ended:
	case <-call.Done():
		err := fmt.Errorf("dependency %q has not answered, and the call may still take effect: %w", dep.Name, call.Err())
		outcome := call.Judge(err)
		select {
		case e = <-ended:
		case <-time.After(detachGrace):
			if decided.CompareAndSwap(false, true) {
				defer close(settled)
				session.LeaveRunning(call, outcome, err)
				return none, err
			}
			e = <-ended
		}
	}
	defer call.Close()
	switch {
	case e.panicked != nil:
		panic(e.panicked)
	case !e.returned:
		runtime.Goexit()
	}
	call.End(e.err)
	return e.result, e.err
}
