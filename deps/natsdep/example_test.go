package natsdep_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/lifecycle"
)

// The service is ready without NATS. It subscribes once NATS is Up, and at the stop it handles the
// messages that it has received.
func ExampleDriver() {
	consume := func(intake, work context.Context, conn *nats.Conn) error {
		orders, err := conn.Subscribe("orders", func(msg *nats.Msg) { slog.InfoContext(work, "order", "bytes", len(msg.Data)) })
		if err != nil {
			return err
		}
		handled := make(chan struct{})
		orders.SetClosedHandler(func(string) { close(handled) })
		<-intake.Done()
		if err := orders.Drain(); err != nil { // Unsubscribe would drop the messages that wait.
			return err
		}
		select {
		case <-handled:
		case <-work.Done():
		}
		return nil
	}
	fx.New(
		lifecycle.Module(lifecycle.Config{Addr: ":8080"}),
		deps.Optional("events", natsdep.Driver(os.Getenv("NATS_URL"), nats.Name("billing"))),
		fx.Invoke(func(lc fx.Lifecycle, events *deps.Handle[*nats.Conn]) {
			// Run returns at the drain, and the stop waits for it. Its only error is its context's.
			lc.Append(fx.StartHook(func() { go func() { _ = events.Run(context.Background(), consume) }() }))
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
