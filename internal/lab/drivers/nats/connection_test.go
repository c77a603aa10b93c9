//go:build long

package nats_test

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

type countingDialer struct{ dials atomic.Int32 }

func (d *countingDialer) Dial(network, address string) (net.Conn, error) {
	d.dials.Add(1)
	return net.Dial(network, address)
}

func TestCriticalConnectionIsBareAndDialsOnlyAtStart(t *testing.T) {
	t.Parallel()
	var (
		dialer countingDialer
		conn   *nats.Conn
		inbox  *nats.Subscription
	)
	url := servers.URL("nats", servers.NATS(t).Addr().String())
	service := conformance.NewService(t, deps.Critical("events", conformance.Patience, natsdep.Driver(url, nats.SetCustomDialer(&dialer))),
		fx.Populate(&conn), fx.Invoke(func(conn *nats.Conn) (err error) {
			if n := dialer.dials.Load(); n != 0 {
				t.Errorf("%d dials inside fx.New", n)
			}
			inbox, err = conn.SubscribeSync("orders")
			return err
		}))
	conformance.Must(t, service.Start())
	conformance.Must(t, conn.PublishMsg(&nats.Msg{Subject: "orders", Header: nats.Header{"Id": {"1"}}}))
	_, err := inbox.NextMsg(conformance.Patience)
	conformance.Must(t, err)
	if n := dialer.dials.Load(); n != 1 {
		t.Errorf("%d dials, want 1", n)
	}
}

func TestChecksLeaveTheServicesStatusListenersAlone(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, servers.NATS(t).Addr().String())
	driver := natsAt(proxy.Addr())
	conn := conformance.Open(t, driver)
	back := conn.StatusChanged(nats.CONNECTED)
	proxy.Refuse()
	conformance.Eventually(t, "a check to fail", func() bool { return driver.Check(t.Context(), conn) != nil })
	proxy.Restore()
	conformance.Eventually(t, "the listener to hear of the return", func() bool { return len(back) > 0 })
}

func TestPassesOverADeadServer(t *testing.T) {
	t.Parallel()
	addr := servers.NATS(t).Addr().String()
	dead := conformance.Proxy(t, addr)
	dead.Refuse()
	credentials := nats.UserInfo(servers.User, servers.Password)
	conformance.Open(t, natsdep.Driver(dead.Addr()+", "+addr, credentials, nats.DontRandomize()))
	conformance.Open(t, natsdep.Driver(addr+", "+dead.Addr(), credentials, nats.DontRandomize()))
}

func TestAProvidedConnectionThatWasClosedSaysSo(t *testing.T) {
	t.Parallel()
	conn, err := nats.Connect(servers.URL("nats", servers.NATS(t).Addr().String()), nats.Timeout(conformance.Patience))
	conformance.Must(t, err)
	defer conn.Close()
	handle, _ := conformance.Watch(t, natsdep.Provided(), fx.Supply(conn))
	conformance.Await(t, handle, deps.Up)
	conn.Close()
	status := conformance.Await(t, handle, deps.Down)
	conformance.WantError(t, status.Err, "will not reopen")
	if !errors.Is(status.Err, nats.ErrConnectionClosed) || !status.Misconfigured {
		t.Errorf("got %+v, want Misconfigured with ErrConnectionClosed", status)
	}
}

func TestAMissingClientCertificateIsMisconfigured(t *testing.T) {
	t.Parallel()
	certificate, roots := servers.LoopbackCertificate()
	addr := servers.NATS(t, func(o *server.Options) {
		o.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAnyClientCert}
		o.TLSTimeout = conformance.Patience.Seconds()
	}).Addr().String()
	driver := natsdep.Driver(servers.URL("tls", addr), nats.Secure(&tls.Config{RootCAs: roots}))
	conformance.WantMisconfigured(t, driver, "check the client certificate")
}

func TestSubscriptionsOutliveFaultsOverTLS(t *testing.T) {
	t.Parallel()
	certificate, roots := servers.LoopbackCertificate()
	proxy := conformance.Proxy(t, servers.NATS(t, func(o *server.Options) {
		o.TLSConfig, o.TLSTimeout = &tls.Config{Certificates: []tls.Certificate{certificate}}, conformance.Patience.Seconds()
	}).Addr().String())
	url := servers.URL("tls", proxy.Addr())

	conformance.WantMisconfigured(t, natsdep.Driver(url), "trusted certificates")

	// With these, only the driver can bring the connection back.
	handle, _ := conformance.Watch(t, natsdep.Driver(url, nats.Secure(&tls.Config{RootCAs: roots}),
		nats.PingInterval(time.Hour), nats.ReconnectWait(time.Hour), nats.MaxReconnects(1)))
	conformance.Await(t, handle, deps.Up)
	conformance.Must(t, handle.Do(t.Context(), func(_ context.Context, conn *nats.Conn) error {
		_, err := conn.Subscribe("echo", func(msg *nats.Msg) { _ = msg.Respond(nil) })
		return err
	}))
	echoes := func() bool {
		return handle.Do(conformance.Within(t, conformance.Attempt), func(ctx context.Context, conn *nats.Conn) error {
			_, err := conn.RequestWithContext(ctx, "echo", nil)
			return err
		}) == nil
	}
	for _, outage := range []func(){proxy.Refuse, proxy.Freeze} {
		outage()
		conformance.Await(t, handle, deps.Down)
		proxy.Restore()
		conformance.Eventually(t, "an echo after the outage", echoes)
	}
	proxy.FailOver()
	conformance.Eventually(t, "an echo after the failover", echoes)
}
