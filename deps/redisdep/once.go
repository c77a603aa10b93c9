package redisdep

import (
	"context"
	"sync"

	"github.com/redis/go-redis/v9"
)

// sendOnce keeps a cluster client from repeating a write whose reply was lost. No option does:
// go-redis counts those retries as redirections, which a cluster cannot do without.
func sendOnce(client *redis.ClusterClient) {
	client.AddHook(callHook{})
	client.OnNewNode(func(node *redis.Client) { node.AddHook(nodeHook{}) })
}

// losses holds, for one call, each write that may have run and the error that it met.
type losses struct{ sync.Map }

type lossesKey struct{}

func (l *losses) of(cmd redis.Cmder) error {
	found, _ := l.Load(cmd)
	err, _ := found.(error)
	return err
}

func (l *losses) note(cmd redis.Cmder, err error) {
	if isTransport(err) && !isFailedDial(err) && classOf(cmd) != readsOnly {
		l.Store(cmd, err)
	}
}

// callHook gives each call on the cluster its losses.
type callHook struct{}

func (callHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (callHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return next(context.WithValue(ctx, lossesKey{}, new(losses)), cmd)
	}
}

func (callHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return next(context.WithValue(ctx, lossesKey{}, new(losses)), cmds)
	}
}

// nodeHook answers a lost command's later attempts with its first error.
type nodeHook struct{}

func (nodeHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (nodeHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if classOf(cmd) == setsUp {
			return noteLogin(ctx, next(ctx, cmd))
		}
		lost, ok := ctx.Value(lossesKey{}).(*losses)
		if !ok {
			return next(ctx, cmd)
		}
		if err := lost.of(cmd); err != nil {
			return err
		}
		try := &attempt{Context: ctx}
		err := next(try, cmd)
		if !try.loginFailed.Load() {
			lost.note(cmd, err)
		}
		return err
	}
}

func (nodeHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if classOfAll(cmds) == setsUp {
			return noteLogin(ctx, next(ctx, cmds))
		}
		lost, ok := ctx.Value(lossesKey{}).(*losses)
		if !ok {
			return next(ctx, cmds)
		}
		for _, cmd := range cmds {
			if err := lost.of(cmd); err != nil {
				// The batch fails as one, since it may be a transaction.
				for _, cmd := range cmds {
					cmd.SetErr(err)
				}
				return err
			}
		}
		err := next(ctx, cmds)
		for _, cmd := range cmds {
			lost.note(cmd, err)
		}
		return err
	}
}
