package redisdep

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/internal/admission"
	"github.com/readyfx/readyfx/internal/watch"
)

// hook is the one hook on a client. It admits a call, sends it, and records how it ended. Were
// those separate hooks, their order would depend on when each was added.
type hook struct {
	checker checker
	// retries is nil if go-redis's own retries are in force.
	retries *retries

	calls   atomic.Pointer[watch.Calls]
	guarded atomic.Bool
}

// A sender passes a call on to the next hook.
type sender func(context.Context) error

func (h *hook) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		h.checker.Yield()
		return next(ctx, network, addr)
	}
}

func (h *hook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return h.process(ctx, classOf(cmd), []redis.Cmder{cmd}, false, func(ctx context.Context) error { return next(ctx, cmd) })
	}
}

func (h *hook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return h.process(ctx, classOfAll(cmds), cmds, true, func(ctx context.Context) error { return next(ctx, cmds) })
	}
}

func (h *hook) process(ctx context.Context, class class, cmds []redis.Cmder, pipelined bool, send sender) (err error) {
	calls := h.calls.Load()
	if class == setsUp {
		// Older versions of go-redis send this even after a WATCH that was refused, and would dial for it.
		if cmds[0].Name() == "unwatch" && h.guarded.Load() {
			if err := calls.Refuse(ctx); err != nil {
				return refuse(ctx, err, cmds, send)
			}
		}
		return noteLogin(ctx, send(ctx))
	}
	if class == blocking {
		admission.MarkLasting(ctx)
	}
	var admitted *admission.Call
	if h.guarded.Load() {
		if admitted, err = admit(ctx, calls, class); err != nil {
			return refuse(ctx, err, cmds, send)
		}
		defer admitted.Close()
		ctx = admitted
	}

	began := time.Now()
	err = h.retries.send(ctx, class, cmds, pipelined, send)
	if isLookupFailure(err) && errors.Is(err, redis.Nil) {
		err = withoutNil(err)
		for _, cmd := range cmds {
			cmd.SetErr(err)
		}
	}
	// A caller's deadline is the usual way to end a blocking command.
	outwaited := class == blocking && err != nil && hasEnded(ctx)
	if calls != nil && !outwaited {
		h.record(ctx, calls, began, cmds, err, admitted != nil && !admitted.IsNested())
	}
	if admitted != nil && outwaited {
		admitted.EndAs(admission.Cancelled, err)
	} else if admitted != nil {
		admitted.End(err)
	}
	return err
}

// record reports what a call shows about the server. The guard reports the faults of the calls
// that it has admitted.
func (h *hook) record(ctx context.Context, calls *watch.Calls, began time.Time, cmds []redis.Cmder, err error, admitted bool) {
	if err == nil || err == redis.Nil && len(cmds) == 1 { //nolint:errorlint // This is the hot path.
		calls.Record(ctx, began, nil)
		return
	}
	if isReply(err) && !isFault(err) {
		// A pipeline returns its first error, and a later one may say more.
		verdict := refusalWarning(err)
		for i := 0; verdict == nil && len(cmds) > 1 && i < len(cmds); i++ {
			verdict = refusalWarning(cmds[i].Err())
		}
		calls.Record(ctx, began, verdict)
		return
	}
	if isRefusedLogin(err) {
		h.checker.LoginFailed()
	}
	if !admitted && (isFault(err) || errors.Is(err, context.Canceled)) {
		calls.Record(ctx, began, withRemedy(err))
	}
}

// hasEnded allows for a socket's deadline, which can fire just before its context's.
func hasEnded(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && time.Until(deadline) <= 0
}

func admit(ctx context.Context, calls *watch.Calls, class class) (*admission.Call, error) {
	kind := admission.Scoped
	if class == blocking {
		kind = admission.Stream
	}
	return calls.Begin(ctx, kind)
}
