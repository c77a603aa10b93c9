//go:build long

package drivers

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/kafkadep"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func TestNoWriteIsBufferedWhileDown(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]func(*faultproxy.Proxy){"refused": (*faultproxy.Proxy).Refuse, "frozen": (*faultproxy.Proxy).Freeze} {
		proxy := conformance.Proxy(t, servers.NATS(t).Addr().String()) // No byte gets through, so it stands for either broker.
		outage(proxy)
		t.Run("NATS "+name, func(t *testing.T) {
			wantEachWriteRefused(t, natsdep.Driver(servers.URL("nats", proxy.Addr())), func(_ context.Context, conn *nats.Conn) error {
				return conn.Publish("orders", nil)
			})
		})
		t.Run("Kafka "+name, func(t *testing.T) {
			wantEachWriteRefused(t, kafkadep.Driver([]string{proxy.Addr()}, "orders"), func(ctx context.Context, client *kgo.Client) error {
				client.Produce(ctx, kgo.StringRecord("order"), nil)
				return nil
			})
		})
	}
}

// wantEachWriteRefused writes for as long as two trial calls take to come due.
func wantEachWriteRefused[T any](t *testing.T, driver deps.Driver[T], write func(context.Context, T) error) {
	t.Parallel()
	handle, service := conformance.Watch(t, driver)
	conformance.Await(t, handle, deps.Down)
	for range 30 {
		if err := handle.Do(t.Context(), write); !errors.Is(err, deps.ErrUnavailable) {
			t.Fatalf("a write while Down gave %v, want a refusal", err)
		}
		time.Sleep(100 * time.Millisecond)
	}
	conformance.Must(t, service.Stop())
}
