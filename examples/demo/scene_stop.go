package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/examples/internal/stage"
	"github.com/readyfx/readyfx/examples/orders"
)

const (
	loadClients = 16
	drainDelay  = 1500 * time.Millisecond
	steadyLoad  = 100 // A replica must take this many requests before and after the stop.
)

func stopUnderLoad(ctx context.Context, s *environment) error {
	s.note(world, "%d keep-alive clients POST through a balancer that does not retry. It probes /readyz every %v and drops a replica after %d misses",
		loadClients, stage.ProbeEvery, stage.ProbeMisses)

	usual, err := s.deploy(ctx, plainFx)
	if err != nil {
		return err
	}
	s.expect(usual.lost() > 0, plainFx, "http.Server.Shutdown: %v", usual)

	ours, err := s.deploy(ctx, withReadyfx)
	if err != nil {
		return err
	}
	// Without late requests the stop would have been too easy to prove anything.
	s.expect(ours.lost() == 0 && ours.stored == ours.sent && ours.late > 0, withReadyfx, "drain: %v", ours)
	return nil
}

// A tally is the outcome of one stop under load.
type tally struct {
	sent   int   // These POSTs were sent.
	kept   int   // These were answered with 201 and found in Redis.
	stored int   // These orders are in Redis.
	late   int64 // These POSTs reached the replica after its stop began.
}

func (t tally) lost() int { return t.sent - t.kept }

func (t tally) String() string {
	return fmt.Sprintf("%d sent (%d to the stopping replica), %d in Redis, %d lost", t.sent, t.late, t.stored, t.lost())
}

// deploy loads two replicas through a balancer and stops the first of them.
func (s *environment) deploy(ctx context.Context, wiring actor) (tally, error) {
	const leaving, staying = 0, 1
	s.RedisServer.FlushAll()
	var replicas [2]*service
	for i := range replicas {
		cfg := s.config()
		if i == leaving {
			cfg.DrainDelay = drainDelay
		}
		var err error
		if replicas[i], _, err = s.start(ctx, wiring, cfg); err != nil {
			return tally{}, err
		}
	}
	balancer := stage.StartBalancer(replicas[leaving].addr, replicas[staying].addr)
	defer balancer.Close()
	endLoad := startLoad(ctx, balancer.URL())
	defer endLoad()

	if !eventually(ctx, func() bool { return balancer.Forwarded(leaving) >= steadyLoad }) {
		return tally{}, errors.New("the load did not reach the replica that is to stop")
	}
	before := balancer.Forwarded(leaving)
	if err := replicas[leaving].stop(); err != nil {
		return tally{}, err
	}
	after := balancer.Forwarded(staying)
	if !eventually(ctx, func() bool {
		return !balancer.InRotation(leaving) && balancer.Forwarded(staying) >= after+steadyLoad
	}) {
		return tally{}, errors.New("the load did not move to the other replica")
	}

	result, err := s.count(endLoad())
	result.late = balancer.Forwarded(leaving) - before
	return result, err
}

// count holds the replies against what Redis stored.
func (s *environment) count(replies []reply) (tally, error) {
	ids, err := s.RedisServer.HKeys(orders.Key)
	if err != nil {
		return tally{}, fmt.Errorf("list the stored orders: %w", err)
	}
	result := tally{sent: len(replies), stored: len(ids)}
	for _, r := range replies {
		if r.created() && s.RedisServer.HGet(orders.Key, r.order.ID) != "" {
			result.kept++
		}
	}
	return result, nil
}

// startLoad places orders back to back, never twice, until end is called,
// which lets those in flight finish and returns every reply.
func startLoad(ctx context.Context, url string) (end func() []reply) {
	var (
		ending  atomic.Bool
		clients sync.WaitGroup
		replies = make([][]reply, loadClients)
	)
	for i := range replies {
		clients.Go(func() {
			c := newClient(url)
			defer c.hangUp()
			for !ending.Load() && ctx.Err() == nil {
				replies[i] = append(replies[i], c.order(ctx))
			}
		})
	}
	return sync.OnceValue(func() []reply {
		ending.Store(true)
		clients.Wait()
		return slices.Concat(replies...)
	})
}
