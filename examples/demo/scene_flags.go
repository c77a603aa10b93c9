package main

import (
	"context"

	"github.com/readyfx/readyfx/examples/internal/stage"
)

func flagsDownAtBoot(ctx context.Context, s *environment) error {
	if err := s.inflict(s.Flags, stage.Cut, "free-shipping is true in production; the call site's default is still false"); err != nil {
		return err
	}
	usual, ours, err := s.startBoth(ctx)
	if err != nil {
		return err
	}

	placed := usual.order(ctx)
	s.expect(placed.created() && !placed.order.FreeShipping, plainFx,
		"POST /orders: %v, free_shipping=%t: plain OpenFeature takes the stale default", placed, placed.order.FreeShipping)
	placed = ours.order(ctx)
	s.expect(placed.created() && placed.order.FreeShipping, withReadyfx,
		"POST /orders: %v, free_shipping=%t: the same call gets the pinned value", placed, placed.order.FreeShipping)

	if err := s.FlagServer.SetVariant("free-shipping", "off"); err != nil {
		return err
	}
	if err := s.inflict(s.Flags, stage.Healthy, "the flag service returns, and an operator has turned the flag off"); err != nil {
		return err
	}
	followed := eventually(ctx, func() bool {
		placed = ours.order(ctx)
		return placed.created() && !placed.order.FreeShipping
	})
	s.expect(followed, withReadyfx, "POST /orders: %v, free_shipping=%t: the live value beats the pin", placed, placed.order.FreeShipping)
	return nil
}
