package redisdep

import (
	"context"
	"errors"
	"net"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
)

// refuse fails a call with refusal. It still passes the call on, under a context that has ended, so
// that the hooks which were added later see it, and it is the pool that turns it away. A transaction
// or a redis.Conn that holds its connection does not ask the pool, so its later steps go through.
func refuse(ctx context.Context, refusal error, cmds []redis.Cmder, send sender) error {
	if !errors.Is(refusal, deps.ErrUnavailable) {
		return send(ctx) // The caller's own context has ended.
	}
	err := send(refusedContext{ctx, cancelledError{refusal}})
	if !errors.Is(err, deps.ErrUnavailable) {
		return err
	}
	for _, cmd := range cmds {
		cmd.SetErr(refusal)
	}
	return refusal
}

type refusedContext struct {
	context.Context
	err error
}

var closed = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

func (refusedContext) Done() <-chan struct{} { return closed }
func (c refusedContext) Err() error          { return c.err }

// cancelledError matches context.Canceled, so that go-redis neither retries nor blames a node.
type cancelledError struct{ error }

func (e cancelledError) Unwrap() error      { return e.error }
func (cancelledError) Is(target error) bool { return target == context.Canceled }

// guardTransactions guards a cluster's Watch, which goes straight to a node's client. The nodes'
// other commands are the cluster's own, or have been admitted already.
func guardTransactions(client *redis.ClusterClient, cluster *hook) {
	client.OnNewNode(func(node *redis.Client) { node.AddHook(watchHook{cluster}) })
	_ = client.ForEachShard(ended(context.Background()), func(_ context.Context, node *redis.Client) error {
		node.AddHook(watchHook{cluster})
		return nil
	}) // It fails if the client knows no nodes yet.
}

type watchHook struct{ cluster *hook }

func (watchHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (watchHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (w watchHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	guarded := w.cluster.ProcessHook(next)
	return func(ctx context.Context, cmd redis.Cmder) error {
		if name := cmd.Name(); name == "watch" || name == "unwatch" {
			return guarded(ctx, cmd)
		}
		return next(ctx, cmd)
	}
}

// A placeholder client has this address and dialer.
const placeholderAddr = "unconfigured.invalid:6379"

func neverDial(context.Context, string, string) (net.Conn, error) { return nil, deps.ErrUnavailable }

func placeholder() *redis.Client {
	return redis.NewClient(&redis.Options{Addr: placeholderAddr, Dialer: neverDial, DialerRetries: 1})
}

func clusterPlaceholder() *redis.ClusterClient {
	return redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{placeholderAddr}, Dialer: neverDial, DialerRetries: 1})
}
