// Command watermill archives a JetStream stream in Redis through a Watermill router, and prints
// each message. It reads NATS_URL, REDIS_URL and ADDR.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/nats-io/nats.go"
	"github.com/redis/go-redis/v9"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/lifecycle"
)

var stallAfter = flag.Duration("stall-after", time.Minute, "how long a handler may take before liveness fails")

func main() {
	flag.Parse()
	fx.New(app()).Run()
}

func app() fx.Option {
	return fx.Options(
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
	// Run returns at the drain, and the stop waits for it. It fails only if its context ends.
	lc.Append(fx.StartHook(func() { go func() { _ = queue.Run(context.Background(), w.route) }() }))
}

// archive is an ordinary Watermill handler. After an error, the server sends the message again.
func (w *worker) archive(msg *message.Message) error {
	if err := w.store.SAdd(msg.Context(), "archive", []byte(msg.Payload)).Err(); err != nil {
		return err
	}
	fmt.Printf("%s\n", msg.Payload)
	return nil
}
