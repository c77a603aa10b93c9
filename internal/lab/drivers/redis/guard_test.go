//go:build long

package redis_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

// guarded is a started service with one optional, guarded dependency.
type guarded[C any] struct {
	fx.In
	Client   C
	Handle   *deps.Handle[C]
	Registry *deps.Registry
}

func guard[C any](t *testing.T, source deps.Source[C], graph fx.Option, options ...deps.Option) (g guarded[C]) {
	t.Helper()
	options = append(options, deps.Guarded(), deps.CheckEvery(100*time.Millisecond))
	conformance.Must(t, conformance.NewService(t, graph, deps.Optional("cache", source, options...), fx.Populate(&g)).Start())
	return g
}

// tracer is a user's hook, which notes the error of each call on a key named "traced".
type tracer struct {
	mu   sync.Mutex
	errs []error
}

func (tr *tracer) note(err error, cmds ...redis.Cmder) error {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if slices.ContainsFunc(cmds, func(cmd redis.Cmder) bool { return slices.Contains(cmd.Args(), any("traced")) }) {
		tr.errs = append(tr.errs, err)
	}
	return err
}

func (tr *tracer) take() (errs []error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	errs, tr.errs = tr.errs, nil
	return errs
}

func (*tracer) DialHook(next redis.DialHook) redis.DialHook { return next }

func (tr *tracer) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error { return tr.note(next(ctx, cmd), cmd) }
}

func (tr *tracer) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error { return tr.note(next(ctx, cmds), cmds...) }
}

// everyKindOfCall adds one to the key "traced" in each way that a service can.
func everyKindOfCall(ctx context.Context, client redis.UniversalClient) map[string]error {
	batch := func(pipeline redis.Pipeliner) error {
		incr := pipeline.Incr(ctx, "traced")
		if _, err := pipeline.Exec(ctx); !errors.Is(err, incr.Err()) {
			return errors.New("the pipeline and its command disagree")
		}
		return incr.Err()
	}
	return map[string]error{
		"command":     client.Incr(ctx, "traced").Err(),
		"pipeline":    batch(client.Pipeline()),
		"transaction": batch(client.TxPipeline()),
		"script":      client.Eval(ctx, `return redis.call("incr", KEYS[1])`, []string{"traced"}).Err(),
	}
}

func wantRefusals(t *testing.T, client redis.UniversalClient) {
	t.Helper()
	errs := everyKindOfCall(t.Context(), client)
	errs["watch"] = client.Watch(t.Context(), func(*redis.Tx) error { return nil }, "other")
	errs["blocking"] = client.BLPop(t.Context(), time.Minute, "jobs").Err()
	for name, err := range errs {
		if !errors.Is(err, deps.ErrUnavailable) || errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v, want a refusal", name, err)
		}
	}
}

// wantGuard requires every kind of call to be refused while Off, to work before and after, and to
// pass each hook once, whenever that was added.
func wantGuard[C redis.UniversalClient](t *testing.T, g guarded[C], hooks ...*tracer) {
	later := new(tracer)
	g.Client.AddHook(later)
	wantSeen := func(want error) {
		t.Helper()
		for _, hook := range append(hooks, later) {
			errs := hook.take()
			if len(errs) != 4 || slices.ContainsFunc(errs, func(err error) bool { return !errors.Is(err, want) }) {
				t.Errorf("a hook saw %v, want four times %v", errs, want)
			}
		}
	}
	wantWorking := func() {
		t.Helper()
		conformance.Await(t, g.Handle, deps.Up)
		for _, err := range everyKindOfCall(t.Context(), g.Client) {
			conformance.Must(t, err)
		}
		wantSeen(nil)
	}
	wantWorking()
	conformance.Must(t, g.Registry.Switch("cache", false))
	wantRefusals(t, g.Client)
	wantSeen(deps.ErrUnavailable)
	conformance.Must(t, g.Registry.Switch("cache", true))
	wantWorking()
	wantValue(t, g.Client, "traced", "8")
}

func TestGuard(t *testing.T) {
	t.Parallel()
	t.Run("built", func(t *testing.T) {
		t.Parallel()
		wantGuard(t, guard(t, redisAt(servers.Redis(t).Addr()), fx.Options()))
	})
	t.Run("provided", func(t *testing.T) {
		t.Parallel()
		client, earlier := plainAt(servers.Redis(t).Addr()), new(tracer)
		client.AddHook(earlier)
		wantGuard(t, guard(t, redisdep.Provided(), graphOf(func() *redis.Client { return client })), earlier)
	})
	t.Run("sentinel", func(t *testing.T) {
		t.Parallel()
		_, sentinel, through := watchedMaster(t)
		wantGuard(t, guard(t, through.sentinel(sentinel), fx.Options()))
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		wantGuard(t, guard(t, route(t, servers.RedisCluster(t)...).cluster(), fx.Options()))
	})
	t.Run("provided cluster that has been used", func(t *testing.T) {
		t.Parallel()
		client := redis.NewClusterClient(&redis.ClusterOptions{
			Addrs: []string{servers.RedisCluster(t)[0].Addr()}, Username: servers.User, Password: servers.Password,
		})
		conformance.Must(t, setKey(t.Context(), client))
		wantGuard(t, guard(t, redisdep.ProvidedCluster(), graphOf(func() *redis.ClusterClient { return client })))
	})
}

func TestAGuardedClientExistsWithoutAnAddress(t *testing.T) {
	t.Parallel()
	one, cluster := guard(t, redisdep.Driver(""), fx.Options()), guard(t, redisdep.ClusterDriver("redis://"), fx.Options())
	conformance.WantError(t, conformance.Await(t, one.Handle, deps.Down).Err, "empty")
	conformance.Await(t, cluster.Handle, deps.Down)
	wantRefusals(t, one.Client)
	wantRefusals(t, cluster.Client)
}

func TestTheLaterStepsOfAGuardedTransactionAreNeverRefused(t *testing.T) {
	t.Parallel()
	g := guard(t, redisAt(servers.Redis(t).Addr()), fx.Options(), deps.Breaker(breaker.Config{MaxConcurrent: 1}))
	conformance.Await(t, g.Handle, deps.Up)
	ctx := conformance.Within(t, conformance.Patience)
	conformance.Must(t, g.Client.Watch(ctx, func(tx *redis.Tx) error {
		conformance.Must(t, g.Registry.Switch("cache", false))
		wantRefusals(t, g.Client)
		conformance.Must(t, tx.Exists(ctx, "stock").Err())
		_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Incr(ctx, "stock").Err() })
		return err
	}, "stock"))
	conformance.Must(t, g.Registry.Switch("cache", true))
	conformance.Await(t, g.Handle, deps.Up)
	// With room for one call, this would be refused if it counted twice.
	conformance.Must(t, g.Handle.Do(ctx, func(ctx context.Context, client *redis.Client) error {
		return client.Get(ctx, "stock").Err()
	}))
}

func TestAGuardedClientKeepsDeadlines(t *testing.T) {
	t.Parallel()
	store := servers.Redis(t)
	proxy := conformance.Proxy(t, store.Addr())
	g := guard(t, redisdep.Driver(servers.URL("redis", proxy.Addr())+"?read_timeout=1h"), fx.Options(),
		deps.Breaker(breaker.Config{Timeout: 300 * time.Millisecond}))
	conformance.Await(t, g.Handle, deps.Up)
	if err := g.Client.BLPop(t.Context(), time.Second, "jobs").Err(); !errors.Is(err, redis.Nil) {
		t.Errorf("a blocking command was cut short: %v", err)
	}
	proxy.Freeze()
	returned := make(chan error, 2)
	for _, ctx := range []context.Context{t.Context(), conformance.Within(t, conformance.Attempt)} {
		go func() { returned <- setKey(ctx, g.Client) }()
	}
	conformance.Eventually(t, "the calls to give up", func() bool { return len(returned) == 2 })
	conformance.WantError(t, <-returned)
	conformance.WantError(t, <-returned)
}

func TestAGuardedClientKeepsALateReplyAsThePlainOneDoes(t *testing.T) {
	t.Parallel()
	addr := servers.Redis(t).Addr()
	g := guard(t, redisAt(addr), fx.Options())
	conformance.Await(t, g.Handle, deps.Up)
	options, err := redis.ParseURL(servers.URL("redis", addr))
	conformance.Must(t, err)
	plain := redis.NewClient(options)
	defer plain.Close()
	for name, client := range map[string]*redis.Client{"plain": plain, "guarded": g.Client} {
		conformance.Must(t, client.Ping(t.Context()).Err())
		// The server answers after two seconds, which is past the deadline.
		if err := client.BLPop(conformance.Within(t, time.Second), 2*time.Second, "jobs").Err(); !errors.Is(err, redis.Nil) {
			t.Errorf("the %s client gave %v, want the server's reply", name, err)
		}
	}
}

func TestBlockingCommandsThatEndAtTheirDeadlineOpenNoCircuit(t *testing.T) {
	t.Parallel()
	keepDeadlines := func(options *redis.Options) { options.ContextTimeoutEnabled = true }
	g := guard(t, redisdep.Driver(servers.URL("redis", servers.Redis(t).Addr()), keepDeadlines), fx.Options(), deps.Breaker(breaker.Config{Failures: 2}))
	conformance.Await(t, g.Handle, deps.Up)
	for range 6 {
		conformance.WantError(t, g.Client.BLPop(conformance.Within(t, 150*time.Millisecond), 0, "jobs").Err())
	}
	if status := g.Handle.Status(); status.Breaker != breaker.Closed || status.Warning != nil {
		t.Errorf("the circuit is %v, with the warning %v", status.Breaker, status.Warning)
	}
}
