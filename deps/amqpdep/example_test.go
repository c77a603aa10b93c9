package amqpdep_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/amqpdep"
	"github.com/readyfx/readyfx/lifecycle"
)

// The service is ready without RabbitMQ, and answers 503 unless the broker has confirmed the order.
func ExampleDriver() {
	publish := func(ctx context.Context, conn *amqp.Connection) error {
		channel, err := conn.Channel()
		if err != nil {
			return err
		}
		defer channel.Close()
		if err := channel.Confirm(false); err != nil {
			return err
		}
		confirmation, err := channel.PublishWithDeferredConfirmWithContext(ctx, "", "orders", false, false,
			amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte("one book")})
		if err != nil {
			return err
		}
		if acked, err := confirmation.WaitContext(ctx); acked || err != nil {
			return err
		}
		return errors.New("the broker has not confirmed the order")
	}
	fx.New(
		lifecycle.Module(lifecycle.Config{Addr: ":8080"}),
		deps.Optional("broker", amqpdep.Driver(os.Getenv("AMQP_URL"))),
		fx.Provide(func(broker *deps.Handle[*amqp.Connection]) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if err := broker.Do(r.Context(), publish); err != nil {
					http.Error(w, "try again later", http.StatusServiceUnavailable)
				}
			})
		}),
	).Run()
}

// The service keeps its own constructor.
func ExampleProvided() {
	fx.New(
		lifecycle.Module(lifecycle.Config{Addr: ":8080"}),
		fx.Provide(func(lc fx.Lifecycle) (*amqp.Connection, error) {
			conn, err := amqp.Dial(os.Getenv("AMQP_URL"))
			if err != nil {
				return nil, err
			}
			lc.Append(fx.StopHook(conn.Close))
			return conn, nil
		}),
		deps.Critical("broker", 10*time.Second, amqpdep.Provided()),
	).Run()
}

// A faulty address is refused before any dial, and the error does not quote it.
func ExampleDriver_misconfigured() {
	_, err := amqpdep.Driver("amqp://app:secret@:5672").Dial(context.Background())
	fmt.Println(err)
	// Output: rabbitmq: the address names no host: add one, even if it is localhost
}
