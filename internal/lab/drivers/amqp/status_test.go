//go:build long

package amqp_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/amqpdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

// provide builds a connection as a service's own constructor would.
func provide(url string, config amqp.Config) fx.Option {
	return fx.Provide(func(lc fx.Lifecycle) (*amqp.Connection, error) {
		conn, err := amqp.DialConfig(url, config)
		if err == nil {
			lc.Append(fx.StopHook(func() { conn.Close() }))
		}
		return conn, err
	})
}

func (b *broker) testRotatedPassword(t *testing.T) {
	user, _ := b.newUser(t, ".*")
	proxy := conformance.Proxy(t, b.Addr)
	var password atomic.Value
	password.Store(servers.Password)
	h, _ := watch(t, amqpdep.Driver("amqp://"+proxy.Addr(), func(c *amqp.Config) {
		c.SASL = []amqp.Authentication{&amqp.PlainAuth{Username: user, Password: password.Load().(string)}}
	}))
	conn := connOf(t, h)
	rotated := servers.Password + "2"
	conformance.Must(t, b.Eval(fmt.Sprintf(`rabbit_auth_backend_internal:change_password(<<%q>>, <<%q>>, <<"lab">>)`, user, rotated)))
	awaitWarning(t, h, "check the credentials")
	conformance.Must(t, errors.Join(ping(t.Context(), conn), h.Do(t.Context(), ping)))

	proxy.Disconnect()
	conformance.Eventually(t, "Misconfigured", func() bool { return h.Status().Misconfigured })
	password.Store(rotated)
	conformance.Must(t, ping(t.Context(), connOf(t, h)))
}

func (b *broker) testConnectionLimit(t *testing.T) {
	user, driver := b.newUser(t, ".*")
	conformance.Must(t, b.Eval(fmt.Sprintf(`rabbit_auth_backend_internal:set_user_limits(<<%q>>, #{<<"max-connections">> => 1}, <<"lab">>)`, user)))
	first, service := watch(t, driver)
	awaitWarning(t, first, "connection limit")
	second, _ := watch(t, driver)
	if status := conformance.Await(t, second, deps.Down); status.Misconfigured {
		t.Errorf("a full broker reads as Misconfigured: %v", status.Err)
	}
	conformance.Must(t, service.Stop())
	conformance.Await(t, second, deps.Up)
}

func (b *broker) testRefusedCalls(t *testing.T) {
	_, denied := b.newUser(t, "^$")
	for says, tc := range map[string]struct {
		driver deps.Driver[*amqp.Connection]
		call   func(context.Context, *amqp.Connection) error
	}{
		"permissions": {denied, getFromMissingQueue},
		"close the channels": {amqpdep.Driver(url(b.Addr) + "?channel_max=3"), func(_ context.Context, conn *amqp.Connection) error {
			_, err := conn.Channel()
			return err
		}},
		"open a new channel": {amqpdep.Driver(url(b.Addr)), func(_ context.Context, conn *amqp.Connection) error {
			return onChannel(conn, func(channel *amqp.Channel) error { return errors.Join(channel.Close(), channel.Qos(1, 0, false)) })
		}},
	} {
		t.Run(says, func(t *testing.T) {
			h, _ := watch(t, tc.driver)
			awaitHealthy(t, h)
			for range 10 {
				_ = h.Do(t.Context(), tc.call) // The status has the verdict.
			}
			awaitWarning(t, h, says)
			if status := h.Status(); status.Breaker != breaker.Closed {
				t.Errorf("the circuit is %v", status.Breaker)
			}
		})
	}
}

// A connection that the service holds is Down for good once it is lost, and the error says what to do.
func (b *broker) testHeldConnection(t *testing.T) {
	proxy := conformance.Proxy(t, b.Addr)
	var (
		eager                   *handle
		providedConn, eagerConn *amqp.Connection
	)
	provided, providedService := watch(t, amqpdep.Provided(), provide(url(proxy.Addr()), amqp.Config{}), fx.Populate(&providedConn))
	eagerService := conformance.NewService(t, fx.Populate(&eager, &eagerConn),
		deps.Critical("broker", conformance.Patience, amqpdep.Driver(url(proxy.Addr())), deps.Eager()))
	conformance.Must(t, eagerService.Start())
	awaitHealthy(t, provided)
	proxy.Disconnect() // The broker takes new connections throughout.
	for _, h := range []*handle{provided, eager} {
		conformance.WantError(t, awaitDownUnderCalls(t, h), "rabbitmq at "+proxy.Addr(), "through its handle")
		if err := h.Do(t.Context(), ping); !errors.Is(err, deps.ErrUnavailable) && !errors.Is(err, amqp.ErrClosed) || !h.Status().Misconfigured {
			t.Errorf("a call returned %v, and the status is %+v", err, h.Status())
		}
	}
	for conn, service := range map[*amqp.Connection]*conformance.Service{providedConn: providedService, eagerConn: eagerService} {
		if err := ping(t.Context(), conn); !errors.Is(err, amqp.ErrClosed) {
			t.Errorf("a call on the bare connection returned %v", err)
		}
		conformance.Eventually(t, "the remedy in the log", func() bool { return strings.Contains(service.Log(), "through its handle") })
	}
}

// awaitDownUnderCalls returns why h is Down. Calls on a closed connection fail at once, which must not pass for replies.
func awaitDownUnderCalls(t *testing.T, h *handle) (cause error) {
	t.Helper()
	conformance.Eventually(t, "Down", func() bool {
		_ = h.Do(t.Context(), ping) // The status has the verdict.
		status := h.Status()
		cause = status.Err
		return status.State == deps.Down
	})
	return cause
}

func (b *broker) testLibraryRecovery(t *testing.T) {
	proxy := conformance.Proxy(t, b.Addr)
	h, _ := watch(t, amqpdep.Provided(), provide(url(proxy.Addr()), amqp.Config{
		Recovery: &amqp.Recovery{ReconnectionConfig: &amqp.ReconnectionConfig{MaxRetryCount: 1000, RetryInterval: time.Second}},
	}))
	awaitHealthy(t, h)
	proxy.Refuse()
	conformance.WantError(t, awaitDownUnderCalls(t, h), "recovering")
	proxy.Restore()
	conformance.Must(t, ping(t.Context(), connOf(t, h)))
}

func (b *broker) testAlarms(t *testing.T) {
	for _, alarm := range []struct{ resource, raise, clear string }{
		{"memory", "vm_memory_monitor:set_vm_memory_high_watermark(0)", "vm_memory_monitor:set_vm_memory_high_watermark(0.4)"},
		{"disk", "rabbit_disk_monitor:set_disk_free_limit(1 bsl 60)", "rabbit_disk_monitor:set_disk_free_limit(1000000)"},
	} {
		t.Run(alarm.resource, func(t *testing.T) {
			queue := b.newQueue(t, 0)
			built, builtService := watch(t, amqpdep.Driver(url(b.Addr)))
			provided, providedService := watch(t, amqpdep.Provided(), provide(url(b.Addr), amqp.Config{}))
			stopping, stoppingService := watch(t, amqpdep.Driver(url(b.Addr)+"?heartbeat=1"))
			conns := []*amqp.Connection{connOf(t, built), connOf(t, provided), connOf(t, stopping)}
			clearAlarm := func() { conformance.Must(t, b.Eval(alarm.clear)) }
			t.Cleanup(clearAlarm)
			conformance.Must(t, b.Eval(alarm.raise))
			conformance.Eventually(t, "the alarm", func() bool { return b.Eval("[_] = rabbit_alarm:get_alarms(), ok") == nil })

			for i, h := range []*handle{built, provided, stopping} {
				channel, err := conns[i].Channel()
				conformance.Must(t, err)
				conformance.Must(t, channel.Publish("", []string{queue, queue, "missing"}[i], false, false, amqp.Publishing{}))
				awaitWarning(t, h, "low on "+alarm.resource)
			}
			if err := built.Do(conformance.Within(t, conformance.Attempt), ping); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("a call on a blocked connection returned %v", err)
			}
			// The broker's heartbeats must not keep the close waiting.
			conformance.WantError(t, stoppingService.StopWithin(4*time.Second), "may be lost")
			conformance.Eventually(t, "the close", conns[2].IsClosed)

			clearAlarm()
			for i, h := range []*handle{built, provided} {
				if connOf(t, h) != conns[i] {
					t.Error("the connection was replaced")
				}
			}
			b.wantWaiting(t, queue, 2)
			if log := builtService.Log() + providedService.Log(); strings.Contains(log, "status: down") {
				t.Error("an alarm read as an outage")
			}
		})
	}
}

// The driver reads the URL's TLS parameters itself, and must agree with the library.
func (b *broker) testTLSParameters(t *testing.T) {
	trusted := "?cacertfile=" + b.CertFile
	for query, works := range map[string]bool{
		"":      false,
		trusted: true,
		trusted + "&server_name_indication=example.com":                true,
		trusted + "&server_name_indication=other.invalid":              false,
		trusted + "&certfile=" + b.CertFile + "&keyfile=" + b.KeyFile:  true,
		trusted + "&certfile=" + b.CertFile + "&keyfile=" + b.CertFile: false,
	} {
		address := servers.URL("amqps", b.TLSAddr) + query
		plain, plainErr := amqp.Dial(address)
		if plainErr == nil {
			plain.Close()
		}
		driver := amqpdep.Driver(address)
		conn, err := driver.Dial(conformance.Within(t, conformance.Patience))
		if err == nil {
			conformance.Must(t, errors.Join(ping(t.Context(), conn), driver.Close(conformance.Within(t, conformance.Patience), conn)))
		}
		if (err == nil) != works || (plainErr == nil) != works {
			t.Errorf("%q: the driver gives %v, and the library %v", query, err, plainErr)
		}
	}
}

// A call whose caller has left keeps the connection open for as long as the stop allows, and no longer.
func (b *broker) testStopUnderAHungCall(t *testing.T) {
	proxy := conformance.Proxy(t, b.Addr)
	h, service := watch(t, amqpdep.Driver(url(proxy.Addr())))
	awaitHealthy(t, h)
	returned := make(chan error, 1)
	conformance.WantError(t, h.Do(conformance.Within(t, conformance.Attempt), func(ctx context.Context, conn *amqp.Connection) error {
		proxy.Freeze()
		returned <- ping(ctx, conn)
		return nil
	}), "may still take effect")
	conformance.Must(t, service.StopWithin(6*time.Second))
	conformance.Eventually(t, "the call to end", func() bool { return len(returned) > 0 })
}

// A close reports the messages that a frozen broker may lack, and only those, with TLS too.
func (b *broker) testClose(t *testing.T) {
	for scheme, addr := range map[string]string{"amqp": b.Addr, "amqps": b.TLSAddr} {
		for _, published := range []bool{false, true} {
			t.Run(fmt.Sprint(scheme, ", published ", published), func(t *testing.T) {
				t.Parallel()
				proxy := conformance.Proxy(t, addr)
				h, service := watch(t, amqpdep.Driver(servers.URL(scheme, proxy.Addr())+"?heartbeat=60", b.trusting))
				conn := connOf(t, h)
				if conn.ConnectionState().HandshakeComplete != (scheme == "amqps") {
					t.Error("the connection does not show whether it has TLS")
				}
				channel, err := conn.Channel()
				conformance.Must(t, err)
				proxy.Freeze()
				conformance.Await(t, h, deps.Down)
				if !published {
					conformance.Must(t, errors.Join(channel.Cancel(strings.Repeat("tag", 50), true), service.Stop()))
					return
				}
				conformance.Must(t, channel.Publish("", "", false, false, amqp.Publishing{}))
				conformance.WantError(t, service.StopWithin(4*time.Second), "rabbitmq at "+proxy.Addr(), "messages may be lost")
			})
		}
	}
}
