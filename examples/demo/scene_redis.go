package main

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/examples/internal/stage"
	"github.com/readyfx/readyfx/examples/orders"
)

func redisLostWhileServing(ctx context.Context, s *environment) error {
	usual, ours, err := s.startBoth(ctx)
	if err != nil {
		return err
	}
	placed := ours.order(ctx)
	s.expect(placed.created(), withReadyfx, "POST /orders: %v", placed)

	if err := s.inflict(s.Redis, stage.Cut, "Redis goes away"); err != nil {
		return err
	}
	placed = ours.order(ctx)
	s.expect(placed.saysRetry(), withReadyfx, "POST /orders: %v, after trying Redis for %s", placed, brief(placed.took))

	down := ours.reaches(ctx, "redis", deps.Down)
	status := ours.status("redis")
	s.expect(down, withReadyfx, `"redis" is %v: %v`, status.State, status.Err)
	placed = ours.order(ctx)
	s.expect(placed.saysRetry(), withReadyfx, "POST /orders: %v, refused in %s", placed, brief(placed.took))
	probes, pass := ours.probes(ctx)
	s.expect(pass, withReadyfx, "%s: no restart storm and no empty balancer", probes)

	placed = usual.order(ctx)
	s.expect(placed.status == http.StatusInternalServerError, plainFx, "POST /orders: %v, still trying Redis each time, for %s", placed, brief(placed.took))

	if err := s.inflict(s.Redis, stage.Healthy, "Redis returns"); err != nil {
		return err
	}
	recovered := eventually(ctx, func() bool {
		placed = ours.order(ctx)
		return placed.created()
	})
	stored := s.RedisServer.HGet(orders.Key, placed.order.ID) != ""
	s.expect(recovered && stored, withReadyfx, "POST /orders: %v, and Redis holds the order", placed)
	return nil
}

func redisDownAtBoot(ctx context.Context, s *environment) error {
	const (
		timeout = 2 * time.Second
		cleanUp = time.Second // A busy machine may take this long to close what was opened.
	)
	if err := s.Redis.Set(stage.Cut); err != nil {
		return err
	}
	cfg := s.config()
	cfg.RedisWait = timeout

	_, took, err := s.start(ctx, plainFx, cfg)
	s.expect(err != nil, plainFx, "gives up after one ping, in %s: %v", brief(took), err)

	_, took, err = s.start(ctx, withReadyfx, cfg)
	saysWhy := err != nil && strings.Contains(err.Error(), `"redis"`) && strings.Contains(err.Error(), "refused")
	s.expect(saysWhy && took < timeout+cleanUp, withReadyfx, "keeps trying, then fails the start after %s: %v", brief(took), err)
	return nil
}
