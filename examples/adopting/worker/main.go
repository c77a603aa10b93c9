// Command worker archives the messages of a NATS subject and of a JetStream stream in Redis,
// and prints each. It has no routes, and listens for probes alone. It reads NATS_URL, REDIS_URL and ADDR.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/redis/go-redis/v9"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/deps/redisdep"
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
		deps.Critical("queue", 10*time.Second, natsdep.Driver(os.Getenv("NATS_URL"))),
		deps.Critical("store", 10*time.Second, redisdep.Driver(os.Getenv("REDIS_URL")), deps.CheckEvery(time.Second)),
		fx.Invoke(runWorker),
	)
}

type worker struct {
	service *lifecycle.Service
	store   *redis.Client
}

func runWorker(lc fx.Lifecycle, service *lifecycle.Service, queue *deps.Handle[*nats.Conn], store *redis.Client) {
	w := &worker{service: service, store: store}
	lc.Append(fx.StartHook(func() {
		// Run returns at the drain, and the stop waits for it. It fails only if its context ends.
		go func() { _ = queue.Run(context.Background(), w.consumeSubject) }()
		go func() { _ = queue.Run(context.Background(), w.consumeStream) }()
	}))
}

// archive tries until the message is stored or work ends, and calls progress before each try.
// Storing a message twice does no harm, which a retry and a redelivery both need.
func (w *worker) archive(work context.Context, data []byte, progress func()) error {
	for {
		progress()
		try, cancel := context.WithTimeout(work, *stallAfter/4)
		err := w.store.SAdd(try, "archive", data).Err()
		cancel()
		if err == nil {
			fmt.Printf("%s\n", data)
			return nil
		}
		slog.Warn("a message is not archived yet", "error", err)
		select {
		case <-time.After(min(*stallAfter/4, time.Second)):
		case <-work.Done():
			return context.Cause(work)
		}
	}
}
