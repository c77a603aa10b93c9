//go:build long

package nats_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func TestCloseDeliversBufferedMessages(t *testing.T) {
	t.Parallel()
	for _, reconnecting := range []bool{false, true} {
		addr := servers.NATS(t).Addr().String()
		reader := conformance.Open(t, natsAt(addr))
		inbox, err := reader.SubscribeSync("orders")
		conformance.Must(t, err)
		conformance.Must(t, reader.Flush())
		proxy := conformance.Proxy(t, addr)
		driver := natsdep.Driver(servers.URL("nats", proxy.Addr()), nats.ReconnectWait(time.Hour))
		conn := conformance.Open(t, driver)
		if reconnecting {
			proxy.Refuse()
			conformance.Eventually(t, "the client to notice", conn.IsReconnecting)
			proxy.Restore()
		}
		for range 100 {
			conformance.Must(t, conn.Publish("orders", nil))
		}
		conformance.Must(t, driver.Close(conformance.Within(t, conformance.Patience), conn))
		for range 100 {
			_, err := inbox.NextMsg(conformance.Patience)
			conformance.Must(t, err)
		}
	}
}

func TestCloseCountsWhatItLost(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]func(*faultproxy.Proxy){
		"refused": (*faultproxy.Proxy).Refuse, "frozen": (*faultproxy.Proxy).Freeze,
	} {
		t.Run(name, func(t *testing.T) {
			proxy := conformance.Proxy(t, servers.NATS(t).Addr().String())
			driver := natsAt(proxy.Addr())
			conn, quiet := conformance.Open(t, driver), conformance.Open(t, driver)
			conformance.Must(t, conn.Publish("orders", nil))
			conformance.Must(t, driver.Check(conformance.Within(t, conformance.Patience), conn))
			if outage(proxy); name == "refused" {
				conformance.Eventually(t, "the clients to notice", func() bool { return conn.IsReconnecting() && quiet.IsReconnecting() })
			}
			for range 7 {
				conformance.Must(t, conn.Publish("orders", nil))
			}
			conformance.WantError(t, driver.Close(conformance.Within(t, conformance.Attempt), conn), "7 published messages")
			conformance.Must(t, driver.Close(conformance.Within(t, conformance.Attempt), quiet))
		})
	}
}

func TestCheckAndCloseAreBoundedOnAFullSocket(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, servers.NATS(t).Addr().String())
	driver := natsdep.Driver(servers.URL("nats", proxy.Addr()), nats.FlusherTimeout(time.Hour))
	conn := conformance.Open(t, driver)
	proxy.Freeze()
	var published atomic.Int32
	go func() {
		for payload := make([]byte, 512<<10); conn.Publish("orders", payload) == nil; {
			published.Add(1)
		}
	}()
	conformance.Eventually(t, "the socket to fill", func() bool {
		before := published.Load()
		conformance.WantError(t, driver.Check(conformance.Within(t, conformance.Attempt), conn), "did not answer")
		return before > 0 && published.Load() == before
	})
	conformance.WantError(t, driver.Close(conformance.Within(t, conformance.Attempt), conn), "unconfirmed")
}

func TestCloseOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	addr := servers.NATS(t).Addr().String()
	reader := conformance.Open(t, natsAt(addr))
	inbox, err := reader.SubscribeSync("orders")
	conformance.Must(t, errors.Join(err, reader.Flush()))
	proxy := conformance.Proxy(t, addr)
	var attempts atomic.Int32
	driver := natsdep.Driver(servers.URL("nats", proxy.Addr()), nats.ReconnectWait(time.Hour),
		nats.ReconnectErrHandler(func(*nats.Conn, error) { attempts.Add(1) }))
	conn := conformance.Open(t, driver)
	proxy.Refuse()
	conformance.Eventually(t, "the client to notice", conn.IsReconnecting)
	for range 100 {
		conformance.Must(t, conn.Publish("orders", nil))
	}
	closed := make(chan error, 1)
	go func() { closed <- driver.Close(conformance.Within(t, conformance.Patience), conn) }()
	conformance.Eventually(t, "several refused attempts", func() bool { return attempts.Load() >= 3 })
	proxy.Restore()
	conformance.Must(t, <-closed)
	for range 100 {
		_, err := inbox.NextMsg(conformance.Patience)
		conformance.Must(t, err)
	}
}

func TestCloseReportsWhatWasOnASocketThatDied(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, servers.NATS(t).Addr().String())
	driver := natsAt(proxy.Addr())
	conn := conformance.Open(t, driver)
	proxy.FailOver()
	for range 7 {
		conformance.Must(t, conn.Publish("orders", nil))
	}
	closed := make(chan error, 1)
	go func() { closed <- driver.Close(conformance.Within(t, conformance.Patience), conn) }()
	time.Sleep(2 * time.Second) // Nothing shows that the flush has begun.
	proxy.Disconnect()
	conformance.WantError(t, <-closed, "7 published messages")
}

func TestAFullSocketHoldsNoCallerOfAnOptionalDependency(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, servers.NATS(t).Addr().String())
	var handle *deps.Handle[*nats.Conn]
	service := conformance.NewService(t, deps.Optional("events", natsAt(proxy.Addr())), fx.Populate(&handle))
	conformance.Must(t, service.Start())
	conformance.Await(t, handle, deps.Up)
	proxy.Freeze()
	var giveUp atomic.Bool
	published := make(chan error, 1)
	err := handle.Do(conformance.Within(t, conformance.Attempt), func(_ context.Context, conn *nats.Conn) (err error) {
		for payload := make([]byte, 512<<10); err == nil && !giveUp.Load(); {
			err = conn.Publish("orders", payload)
		}
		published <- err
		return err
	})
	if !errors.Is(err, context.DeadlineExceeded) || len(published) > 0 {
		t.Errorf("got %v, want the caller's deadline while the publish waits", err)
	}
	giveUp.Store(true)
	proxy.Restore()
	conformance.Must(t, <-published) // Only the caller's wait was ended.
}

func TestCloseWaitsForTheServicesDrain(t *testing.T) {
	t.Parallel()
	const orders = 20
	driver := natsAt(servers.NATS(t).Addr().String())
	draining := func(handle nats.MsgHandler) *nats.Conn {
		conn := conformance.Open(t, driver)
		_, err := conn.Subscribe("orders", handle)
		conformance.Must(t, err)
		for range orders {
			conformance.Must(t, conn.Publish("orders", nil))
		}
		conformance.Must(t, conn.Drain())
		return conn
	}

	var handled atomic.Int32
	slow := draining(func(*nats.Msg) { time.Sleep(10 * time.Millisecond); handled.Add(1) })
	conformance.Must(t, driver.Close(conformance.Within(t, conformance.Patience), slow))
	if n := handled.Load(); n != orders {
		t.Errorf("%d of %d messages were handled", n, orders)
	}

	stuck := draining(func(*nats.Msg) { <-t.Context().Done() })
	conformance.WantError(t, driver.Close(conformance.Within(t, conformance.Attempt), stuck), "before its drain had finished")
}

func TestAProvidedConnectionIsFlushedBeforeItsOwnerClosesIt(t *testing.T) {
	t.Parallel()
	const messages, unflushed = 7, "7 published messages are unconfirmed"
	for name, test := range map[string]struct {
		plain, staysAway, closedEarly bool
		published, arrive             int
	}{
		"plain":                        {plain: true, published: messages},
		"provided":                     {published: messages, arrive: messages},
		"the server stays away":        {staysAway: true, published: messages},
		"away, with nothing published": {staysAway: true},
		"closed by a user":             {staysAway: true, closedEarly: true, published: messages},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			addr := servers.NATS(t).Addr().String()
			reader := conformance.Open(t, natsAt(addr))
			inbox, err := reader.SubscribeSync("orders")
			conformance.Must(t, errors.Join(err, reader.Flush()))
			proxy := conformance.Proxy(t, addr)
			// With an hour between its own attempts, only the driver can bring the connection back.
			conn, err := nats.Connect(servers.URL("nats", proxy.Addr()), nats.Timeout(conformance.Patience),
				nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.ReconnectWait(time.Hour))
			conformance.Must(t, err)
			declaration := deps.Critical("events", conformance.Patience/2, natsdep.Provided())
			if test.plain {
				declaration = deps.Unmanaged[*nats.Conn]("It is the control.")
			}
			service := conformance.NewService(t, declaration,
				fx.Provide(func(lc fx.Lifecycle) *nats.Conn { lc.Append(fx.StopHook(conn.Close)); return conn }),
				fx.Invoke(func(lc fx.Lifecycle, conn *nats.Conn) {
					lc.Append(fx.StopHook(func() (err error) {
						for range test.published {
							err = errors.Join(err, conn.Publish("orders", nil))
						}
						if test.closedEarly {
							conn.Close()
						}
						if !test.staysAway {
							proxy.Restore()
						}
						return err
					}))
				}))
			conformance.Must(t, service.Start())
			proxy.Refuse()
			conformance.Eventually(t, "the client to notice", conn.IsReconnecting)
			conformance.Must(t, errors.Join(service.Stop(), reader.Flush()))
			if arrived, _, _ := inbox.Pending(); arrived != test.arrive {
				t.Errorf("%d messages have arrived, want %d", arrived, test.arrive)
			}
			if want := test.staysAway && test.published > 0 && !test.closedEarly; strings.Contains(service.Log(), unflushed) != want {
				t.Errorf("that the log says %q is not %v", unflushed, want)
			}
		})
	}
}
