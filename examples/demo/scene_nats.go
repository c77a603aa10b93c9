package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/examples/internal/stage"
	"github.com/readyfx/readyfx/examples/orders"
)

func silentNATSAtBoot(ctx context.Context, s *environment) error {
	if err := s.NATS.Set(stage.Silent); err != nil {
		return err
	}

	_, took, err := s.start(ctx, plainFx, s.config())
	s.expect(err != nil, plainFx, "never serves; the start fails after %s: %v", brief(took), err)

	svc, took, err := s.start(ctx, withReadyfx, s.config())
	if err != nil {
		return err
	}
	// Any start that waited for NATS would take its client's timeout, and see the attempt
	// end. A busy machine can cause either, but hardly both.
	waited := took >= nats.DefaultTimeout && !svc.status("events").LastCheck.IsZero()
	probes, pass := svc.probes(ctx)
	s.expect(pass && !waited, withReadyfx, "ready in %s: %s", brief(took), probes)
	placed, events := svc.order(ctx), svc.status("events").State
	s.expect(placed.created() && events != deps.Up, withReadyfx, `POST /orders: %v in %s, while "events" is %v`, placed, brief(placed.took), events)

	subscriber, err := nats.Connect(s.NATSServer.ClientURL())
	if err != nil {
		return err
	}
	defer subscriber.Close()
	announced, err := subscriber.SubscribeSync(orders.Subject)
	if err != nil {
		return err
	}
	if err := subscriber.FlushTimeout(patience); err != nil {
		return err
	}

	if err := s.inflict(s.NATS, stage.Healthy, "NATS answers again"); err != nil {
		return err
	}
	if !svc.reaches(ctx, "events", deps.Up) {
		return fmt.Errorf("no connection to NATS after %v: %w", patience, svc.status("events").Err)
	}
	placed = svc.order(ctx)
	message, err := announced.NextMsg(patience)
	if err != nil {
		return fmt.Errorf("no event for an order answered with %v: %w", placed, err)
	}
	var event orders.Order
	err = json.Unmarshal(message.Data, &event)
	s.expect(err == nil && placed.created() && event == placed.order, withReadyfx,
		"connected with no restart; POST /orders: %v, and a subscriber gets its event", placed)
	return nil
}
