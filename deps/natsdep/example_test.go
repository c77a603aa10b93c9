package natsdep_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/lifecycle"
)

// The service is ready without NATS, and consumes whenever NATS is Up.
func ExampleDriver() {
	consume := func(ctx, _ context.Context, conn *nats.Conn) error {
		orders, err := conn.Subscribe("orders", func(msg *nats.Msg) { slog.Info("order", "bytes", len(msg.Data)) })
		if err != nil {
			return err
		}
		<-ctx.Done()
		return orders.Unsubscribe()
	}
	fx.New(
		lifecycle.Module(lifecycle.Config{Addr: ":8080"}),
		deps.Optional("events", natsdep.Driver(os.Getenv("NATS_URL"), nats.Name("billing"))),
		fx.Invoke(func(lc fx.Lifecycle, events *deps.Handle[*nats.Conn]) {
			ctx, cancel := context.WithCancel(context.Background())
			var consumer sync.WaitGroup
			lc.Append(fx.StartStopHook(
				func() { consumer.Go(func() { _ = events.Run(ctx, consume) }) }, // its only error is ctx's
				func() { cancel(); consumer.Wait() },
			))
		}),
	).Run()
}

// The service keeps its own constructor, with options that let the connection outlive an outage.
func ExampleProvided() {
	fx.New(
		lifecycle.Module(lifecycle.Config{Addr: ":8080"}),
		fx.Provide(func(lc fx.Lifecycle) (*nats.Conn, error) {
			conn, err := nats.Connect("nats://bus:4222",
				nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort())
			if err != nil {
				return nil, err
			}
			lc.Append(fx.StopHook(conn.Close))
			return conn, nil
		}),
		deps.Critical("events", 10*time.Second, natsdep.Provided()),
	).Run()
}

// A faulty address is refused before any dial, and the error does not quote it.
func ExampleDriver_misconfigured() {
	_, err := natsdep.Driver("nats://app:secret@:4222").New()
	fmt.Println(err)
	// Output: nats: the address names no host: add one, even if it is localhost
}
