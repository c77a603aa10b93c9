// Command worker copies the messages of a NATS subject to its standard output.
// It has no routes, and listens for probes alone. It reads NATS_URL and ADDR.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/lifecycle"
)

var stallAfter = flag.Duration("stall-after", time.Minute, "how long one round may take before liveness fails")

func main() {
	flag.Parse()
	fx.New(app()).Run()
}

func app() fx.Option {
	return fx.Options(
		// No balancer sends it traffic, so there is none to wait for.
		lifecycle.Module(lifecycle.Config{Addr: cmp.Or(os.Getenv("ADDR"), ":8080"), DrainDelay: -1}),
		deps.Critical("queue", 10*time.Second, natsdep.Driver(os.Getenv("NATS_URL")), deps.CheckEvery(time.Second)),
		fx.Invoke(runWorker),
	)
}

func runWorker(lc fx.Lifecycle, service *lifecycle.Service, queue *deps.Handle[*nats.Conn]) {
	var running sync.WaitGroup
	run := func() {
		// It returns at the drain, and fails only if its context ends.
		_ = queue.Run(context.Background(), func(ctx, _ context.Context, conn *nats.Conn) error {
			// Made in here, since nothing would beat it while the queue is Down.
			heartbeat := service.Heartbeat("archive", *stallAfter)
			defer heartbeat.Stop()
			return archive(ctx, conn, heartbeat)
		})
	}
	lc.Append(fx.StartStopHook(func() { running.Go(run) }, running.Wait))
}

func archive(ctx context.Context, conn *nats.Conn, heartbeat *lifecycle.Heartbeat) error {
	subscription, err := conn.QueueSubscribeSync("audit", "archivers")
	if err != nil {
		return err
	}
	defer func() { _ = subscription.Unsubscribe() }() // It fails only if the connection is gone.

	for ctx.Err() == nil {
		heartbeat.Beat() // It also beats on rounds that find no work.
		round, cancel := context.WithTimeout(ctx, *stallAfter/4)
		message, err := subscription.NextMsgWithContext(round)
		cancel()
		if err == nil {
			_, err = fmt.Printf("%s\n", message.Data)
		}
		if err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
	return nil
}
