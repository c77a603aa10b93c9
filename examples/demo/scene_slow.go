package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2/server"
	"github.com/redis/go-redis/v9"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/lifecycle"
)

const (
	callEvery = 50 * time.Millisecond
	slowReply = 250 * time.Millisecond
	slowCalls = 20
	hungCalls = 80
	// No slow call may come near its deadline, or a busy machine would decide which client wins.
	slowDeadline = 10 * time.Second
	hungDeadline = 1500 * time.Millisecond
)

// countVisit is the service's code. It does not know which client it has.
func countVisit(ctx context.Context, cache *redis.Client, deadline time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	return cache.Incr(ctx, "visits").Err()
}

// keepDeadlines is for both clients, since go-redis would otherwise let a read outlast its deadline.
func keepDeadlines(options *redis.Options) { options.ContextTimeoutEnabled = true }

func redisSlowThenHung(ctx context.Context, s *environment) (err error) {
	options, err := redis.ParseURL(s.Redis.URL())
	if err != nil {
		return err
	}
	keepDeadlines(options)
	plain := redis.NewClient(options)
	defer plain.Close()

	var guarded *redis.Client
	app := fx.New(fx.NopLogger, fx.Supply(s.log), lifecycle.Module(lifecycle.Config{}),
		deps.Critical("cache", 10*time.Second, redisdep.Driver(s.Redis.URL(), keepDeadlines), deps.Guarded()), fx.Populate(&guarded))
	if err := app.Start(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, app.Stop(context.WithoutCancel(ctx))) }()

	s.beforeRedisAnswers(func(command string) {
		if strings.EqualFold(command, "incr") {
			time.Sleep(slowReply)
		}
	})
	s.note(world, "Redis takes %v for each call. Each client gets one every %v, with a deadline of %v", slowReply, callEvery, slowDeadline)
	usual, ours := callBoth(ctx, slowCalls, slowDeadline, plain, guarded)
	s.expect(usual.answered > 0, plainFx, "%v", usual)
	s.expect(ours.refused == 0 && ours.answered >= usual.answered, withReadyfx, "%v", ours)

	hang, wake := context.WithCancel(ctx)
	defer wake()
	s.beforeRedisAnswers(func(string) { <-hang.Done() })
	s.note(world, "Redis keeps its connections, and answers nothing. Calls have a deadline of %v", hungDeadline)
	usual, ours = callBoth(ctx, hungCalls, hungDeadline, plain, guarded)
	s.expect(usual.failed == hungCalls, plainFx, "%v", usual)
	s.expect(ours.refused > 0 && ours.waited < usual.waited, withReadyfx, "%v", ours)

	wake()
	s.note(world, "Redis answers again")
	woke := time.Now()
	recovered := eventually(ctx, func() bool { return countVisit(ctx, plain, hungDeadline) == nil })
	s.expect(recovered, plainFx, "a call is answered after %s", brief(time.Since(woke)))
	recovered = eventually(ctx, func() bool { return countVisit(ctx, guarded, hungDeadline) == nil })
	s.expect(recovered, withReadyfx, "a call is answered after %s", brief(time.Since(woke)))
	return nil
}

// beforeRedisAnswers has the server call wait before each command.
func (s *environment) beforeRedisAnswers(wait func(command string)) {
	s.RedisServer.Server().SetPreHook(func(_ *server.Peer, command string, _ ...string) (answered bool) {
		wait(command)
		return false
	})
}

// callBoth gives both clients the same calls at the same moments, whether or not
// the earlier ones have returned, as a service's users do.
func callBoth(ctx context.Context, calls int, deadline time.Duration, plain, guarded *redis.Client) (usual, ours *outcomes) {
	usual, ours = new(outcomes), new(outcomes)
	var callers sync.WaitGroup
	for i := 0; i < calls && pause(ctx, callEvery); i++ {
		callers.Go(func() { usual.call(ctx, plain, deadline) })
		callers.Go(func() { ours.call(ctx, guarded, deadline) })
	}
	callers.Wait()
	return usual, ours
}

// outcomes counts what the callers of one client got.
type outcomes struct {
	mu                        sync.Mutex
	answered, failed, refused int
	// waited is the sum over all the calls, and the others over those of one outcome.
	waited, untilFailed, untilRefused time.Duration
}

func (o *outcomes) call(ctx context.Context, client *redis.Client, deadline time.Duration) {
	began := time.Now()
	err := countVisit(ctx, client, deadline)
	took := time.Since(began)

	o.mu.Lock()
	defer o.mu.Unlock()
	o.waited += took
	switch {
	case err == nil:
		o.answered++
	case errors.Is(err, deps.ErrUnavailable):
		o.refused++
		o.untilRefused += took
	default:
		o.failed++
		o.untilFailed += took
	}
}

func (o *outcomes) String() string {
	text := fmt.Sprintf("%d of %d answered", o.answered, o.answered+o.failed+o.refused)
	if o.failed > 0 {
		text += fmt.Sprintf(", %d failed after %s on average", o.failed, brief(o.untilFailed/time.Duration(o.failed)))
	}
	if o.refused > 0 {
		text += fmt.Sprintf(", %d refused in %s", o.refused, brief(o.untilRefused/time.Duration(o.refused)))
	}
	return fmt.Sprintf("%s; callers waited %s in all", text, brief(o.waited))
}
