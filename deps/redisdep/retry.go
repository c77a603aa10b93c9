package redisdep

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/watch"
)

// maxRetries is go-redis's default.
const maxRetries = 3

// retries takes the place of go-redis's own, which also repeat a write whose reply was lost, and so
// run it twice. It repeats all the rest, with the client's backoff.
type retries struct {
	shortest, longest time.Duration
	// afterDials says to try again once the pool has used up its own attempts to dial.
	afterDials bool
}

// send makes a call, once if r is nil.
func (r *retries) send(ctx context.Context, class class, cmds []redis.Cmder, pipelined bool, send sender) error {
	if r == nil {
		return send(ctx)
	}
	for retry := 1; ; retry++ {
		try := &attempt{Context: ctx}
		err := send(try)
		// A pipeline whose login fails may go on to another connection.
		unsent := !pipelined && try.loginFailed.Load()
		if err == nil || retry > maxRetries || !r.mayRepeat(class, cmds, err, unsent) || watch.IsCheck(ctx) {
			return err
		}
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(r.backoff(retry)):
			err = ctx.Err()
		}
		for _, cmd := range cmds {
			cmd.SetErr(err)
		}
		if err != nil {
			return err
		}
	}
}

func (r *retries) backoff(retry int) time.Duration {
	if r.shortest <= 0 {
		return 0
	}
	return min(r.shortest+rand.N(r.shortest<<retry), r.longest)
}

// mayRepeat reports whether go-redis would retry after err, and no command can then run twice.
func (r *retries) mayRepeat(class class, cmds []redis.Cmder, err error, unsent bool) bool {
	switch {
	case isReply(err):
		return isPutOff(err) && !slices.ContainsFunc(cmds, func(cmd redis.Cmder) bool {
			return cmd.NoRetry() || len(cmds) > 1 && classOf(cmd) != readsOnly && !isPutOff(cmd.Err())
		})
	case isFailedDial(err):
		return r.afterDials
	case errors.Is(err, redis.ErrPoolTimeout):
		return true
	case !isTransport(err):
		return false
	}
	return unsent || isLookupFailure(err) || class == readsOnly && !slices.ContainsFunc(cmds, redis.Cmder.NoRetry)
}

func isFailedDial(err error) bool {
	op, ok := errs.As[*net.OpError](err)
	return ok && op.Op == "dial"
}

// An attempt is the context of one try at a call. A connection that logs in for the call does so
// under this context.
type attempt struct {
	context.Context
	loginFailed atomic.Bool
}

type attemptKey struct{}

func (a *attempt) Value(key any) any {
	if key == (attemptKey{}) {
		return a
	}
	return a.Context.Value(key)
}

// noteLogin returns err, the result of a command that sets a connection up. If the connection has
// failed, it notes that the call itself was never sent.
func noteLogin(ctx context.Context, err error) error {
	if try, ok := ctx.Value(attemptKey{}).(*attempt); ok && isTransport(err) {
		try.loginFailed.Store(true)
	}
	return err
}

// withSafeRetries builds a client with go-redis's retries off, and returns what replaces them,
// unless the user has set MaxRetries.
func withSafeRetries(setting *int, afterDials bool, build func() *redis.Client) (*redis.Client, *retries) {
	if *setting != 0 {
		return build(), nil
	}
	*setting = -1
	client := build()
	return client, &retries{shortest: client.Options().MinRetryBackoff, longest: client.Options().MaxRetryBackoff, afterDials: afterDials}
}
