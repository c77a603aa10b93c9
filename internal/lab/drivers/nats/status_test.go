//go:build long

package nats_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

// callout decides logins as a server's auth callout does: while it is away, each is rejected after a wait.
type callout struct {
	wait     time.Duration
	away     atomic.Bool
	rejected atomic.Int32
}

func (c *callout) Check(server.ClientAuthentication) bool {
	if !c.away.Load() {
		return true
	}
	time.Sleep(c.wait)
	c.rejected.Add(1)
	return false
}

func (c *callout) serve(t *testing.T) string {
	return servers.NATS(t, func(o *server.Options) { o.CustomClientAuthentication = c }).Addr().String()
}

func TestAStartWaitsForAnAuthCalloutThatIsAway(t *testing.T) {
	t.Parallel()
	c := &callout{wait: 400 * time.Millisecond}
	c.away.Store(true)
	service := conformance.NewService(t, deps.Critical("events", conformance.Patience, natsAt(c.serve(t))))
	started := make(chan error, 1)
	go func() { started <- service.Start() }()
	conformance.Eventually(t, "several rejections", func() bool { return c.rejected.Load() >= 4 || len(started) > 0 })
	c.away.Store(false)
	conformance.Must(t, <-started)
}

func TestCredentialsThatHaveWorkedAreNeverMisconfigured(t *testing.T) {
	t.Parallel()
	var c callout
	proxy := conformance.Proxy(t, c.serve(t))
	handle, _ := conformance.Watch(t, natsAt(proxy.Addr()))
	conformance.Await(t, handle, deps.Up)
	c.away.Store(true)
	proxy.Disconnect()
	conformance.Eventually(t, "Down with the server's reason", func() bool {
		status := handle.Status()
		if status.Misconfigured {
			t.Fatalf("it is Misconfigured: %v", status.Err)
		}
		return status.State == deps.Down && c.rejected.Load() >= 5 && strings.Contains(status.Err.Error(), "check the credentials")
	})
	c.away.Store(false)
	conformance.Await(t, handle, deps.Up)
}

func awaitWarning(t *testing.T, handle *deps.Handle[*nats.Conn], says string, call func(context.Context, *nats.Conn) error) {
	t.Helper()
	conformance.Await(t, handle, deps.Up)
	conformance.Eventually(t, "a Warning with "+says, func() bool {
		_ = handle.Do(t.Context(), call) // The status is what is tested.
		warning := handle.Status().Warning
		return warning != nil && strings.Contains(warning.Error(), says)
	})
}

func TestADeniedPublishIsAWarning(t *testing.T) {
	t.Parallel()
	addr := servers.NATS(t, func(o *server.Options) {
		denied := &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{"orders"}}}
		o.Users = []*server.User{{Username: o.Username, Password: o.Password, Permissions: denied}}
		o.Username, o.Password = "", ""
	}).Addr().String()
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	handle, _ := conformance.Watch(t, natsdep.Driver(servers.URL("nats", addr), quiet))
	awaitWarning(t, handle, `Publish to "orders"`, func(_ context.Context, conn *nats.Conn) error { return conn.Publish("orders", nil) })
	conformance.Eventually(t, "the Warning to end with the denials", func() bool { return handle.Status().Warning == nil })
}

func TestJetStreamsRefusalsAreAWarningAndBlockNothing(t *testing.T) {
	t.Parallel()
	var handle *deps.Handle[*nats.Conn]
	patient := deps.Breaker(breaker.Config{Timeout: conformance.Patience})
	events := deps.Optional("events", natsAt(servers.NATS(t).Addr().String()), patient)
	conformance.Must(t, conformance.NewService(t, events, fx.Populate(&handle)).Start())
	store := func(ctx context.Context, conn *nats.Conn) error {
		js, err := jetstream.New(conn)
		if err == nil {
			_, err = js.Publish(ctx, "orders", nil, jetstream.WithRetryAttempts(0))
		}
		return err
	}
	awaitWarning(t, handle, "JetStream refuses calls", store)
	for range 25 {
		if err := handle.Do(t.Context(), store); !errors.Is(err, jetstream.ErrNoStreamResponse) {
			t.Fatalf("got %v, want the server's refusal", err)
		}
	}
	if circuit := handle.Status().Breaker; circuit != breaker.Closed {
		t.Errorf("the circuit is %v", circuit)
	}
}
