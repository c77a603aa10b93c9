//go:build long

package grpc_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/fx"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/grpcdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
)

// awaitDownWith looks past a first check that timed out on a loaded machine.
func awaitDownWith(t *testing.T, handle *deps.Handle[*grpc.ClientConn], cause string) (status deps.Status) {
	t.Helper()
	conformance.Eventually(t, "Down with "+cause, func() bool {
		status = handle.Status()
		return status.State == deps.Down && strings.Contains(status.Err.Error(), cause)
	})
	return status
}

func TestFollowsTheNamedService(t *testing.T) {
	t.Parallel()
	s := startServer(t, health.NewServer())
	s.health.SetServingStatus("billing", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	handle, _ := conformance.Watch(t, grpcdep.Driver(s.addr, plaintext, loggedIn, grpcdep.HealthService("billing")))
	down := awaitDownWith(t, handle, "NOT_SERVING")
	conformance.WantError(t, down.Err, s.addr)
	if down.Misconfigured {
		t.Error("NOT_SERVING reads as Misconfigured")
	}
	s.health.SetServingStatus("billing", grpc_health_v1.HealthCheckResponse_SERVING)
	conformance.Await(t, handle, deps.Up)
}

func TestAWebServerIsNotAServerWithoutHealthService(t *testing.T) {
	t.Parallel()
	web := httptest.NewUnstartedServer(http.NotFoundHandler())
	web.EnableHTTP2 = true
	web.StartTLS()
	t.Cleanup(web.Close)
	handle, _ := conformance.Watch(t, grpcdep.Driver(web.Listener.Addr().String(), trusting))
	awaitDownWith(t, handle, "404")
}

func TestChecksCutTheBackoffShort(t *testing.T) {
	t.Parallel()
	s := startServer(t, nil)
	hourly := grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: time.Hour, MaxDelay: time.Hour}, MinConnectTimeout: time.Minute}
	handle, _ := conformance.Watch(t, grpcdep.Driver(s.addr, plaintext, grpc.WithConnectParams(hourly)))
	conformance.Await(t, handle, deps.Up)
	s.restart(func() { conformance.Await(t, handle, deps.Down) })
	conformance.Await(t, handle, deps.Up)
}

func TestAFrozenServerIsATimeoutEvenWithEveryStreamTaken(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, startServer(t, nil).addr)
	driver := grpcdep.Driver(proxy.Addr(), plaintext)
	conn := conformance.Open(t, driver)
	saturate(t, conn)
	proxy.Freeze()
	err := driver.Check(conformance.Within(t, conformance.Attempt), conn)
	conformance.WantError(t, err, proxy.Addr())
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
}

func TestABusyServerMayBeSlowOverANewConnection(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, startServer(t, nil).addr)
	var busy atomic.Bool
	driver := grpcdep.Driver(proxy.Addr(), plaintext, grpc.WithContextDialer(func(ctx context.Context, addr string) (net.Conn, error) {
		if busy.Load() {
			time.Sleep(conformance.Attempt)
		}
		return new(net.Dialer).DialContext(ctx, "tcp", addr)
	}))
	conn := conformance.Open(t, driver)
	passes := func() bool { return driver.Check(conformance.Within(t, conformance.Attempt), conn) == nil }
	finish := saturate(t, conn)
	busy.Store(true)
	conformance.Eventually(t, "a check to pass", passes)
	conformance.Must(t, finish())
	conformance.Eventually(t, "the second channel to close", func() bool { return passes() && proxy.Open() == 1 })

	saturate(t, conn)
	conformance.Eventually(t, "a second channel for Close to end", passes)
}

func TestFailoverUnderOtherWaysToConnect(t *testing.T) {
	t.Parallel()
	for name, build := range map[string]func(addr string) deps.Driver[*grpc.ClientConn]{
		"passthrough and round robin": func(addr string) deps.Driver[*grpc.ClientConn] {
			balanced := grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"round_robin": {}}]}`)
			return grpcdep.Driver("passthrough:///"+addr, plaintext, loggedIn, balanced)
		},
		"calls wait for readiness": func(addr string) deps.Driver[*grpc.ClientConn] {
			return grpcdep.Driver(addr, plaintext, loggedIn, grpc.WithDefaultCallOptions(grpc.WaitForReady(true)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy := conformance.Proxy(t, startServer(t, health.NewServer()).addr)
			handle, _ := conformance.Watch(t, build(proxy.Addr()))
			conformance.Await(t, handle, deps.Up)
			proxy.FailOver()
			conformance.Eventually(t, "a call to succeed", func() bool { return handle.Do(t.Context(), callFor(codes.OK)) == nil })
		})
	}
}

func TestUnixSocket(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", path)
	conformance.Must(t, err)
	running := grpc.NewServer()
	go func() { _ = running.Serve(listener) }() // ends at Stop
	t.Cleanup(running.Stop)
	for _, target := range []string{"unix://" + path, "unix:" + path} {
		conformance.Open(t, grpcdep.Driver(target, plaintext))
	}
}

func TestChecksGoAroundTheBreaker(t *testing.T) {
	t.Parallel()
	b := breaker.New("billing", breaker.Config{Failures: 1, OpenFor: time.Hour, Timeout: conformance.Patience})
	driver := grpcdep.Driver(startServer(t, health.NewServer()).addr, plaintext, loggedIn,
		grpc.WithChainUnaryInterceptor(grpcdep.UnaryInterceptor(b)))
	conn := conformance.Open(t, driver)
	conformance.WantError(t, callFor(codes.Internal)(t.Context(), conn), "as asked")
	conformance.Must(t, driver.Check(conformance.Within(t, conformance.Patience), conn))
	if err := callFor(codes.OK)(t.Context(), conn); !errors.Is(err, breaker.ErrOpen) {
		t.Errorf("got %v, want an open circuit", err)
	}
}

func TestAServerThatWantsEachCallersTokenLetsTheServiceStart(t *testing.T) {
	t.Parallel()
	b := startBackend(t)
	b.set(wantsToken)
	var handle *deps.Handle[*grpc.ClientConn]
	conformance.Must(t, conformance.NewService(t, fx.Populate(&handle),
		deps.Critical("billing", conformance.Patience, grpcdep.Driver(b.addr, plaintext))).Start())
	conformance.WantError(t, handle.Status().Warning, "the check was rejected", "open grpc.health.v1.Health")
}

func TestCallsThatAreAllDeniedAreAWarningUntilOneSucceeds(t *testing.T) {
	t.Parallel()
	addr := startBackend(t).addr
	conn, err := grpc.NewClient(addr, plaintext)
	conformance.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	built, _ := conformance.Watch(t, grpcdep.Driver(addr, plaintext))
	provided, _ := conformance.Watch(t, grpcdep.Provided(), fx.Supply(conn))
	for _, handle := range []*deps.Handle[*grpc.ClientConn]{built, provided} {
		conformance.Await(t, handle, deps.Up)
		for range 30 {
			conformance.WantError(t, handle.Do(t.Context(), callFor(codes.Unauthenticated)), "as asked")
		}
		conformance.WantError(t, handle.Status().Warning, "Unauthenticated", "credentials")
		conformance.Must(t, handle.Do(t.Context(), callFor(codes.OK)))
		conformance.Must(t, handle.Status().Warning)
	}
}

// callersToken passes on the token of the service's own caller, if there is one.
type callersToken struct{ token }

func (c callersToken) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	if given, ok := ctx.Value(c).(token); ok {
		return given.GetRequestMetadata(ctx)
	}
	return nil, nil
}

func TestCredentialsThatPassOnEachCallersTokenLetTheServiceStart(t *testing.T) {
	t.Parallel()
	b := startBackend(t)
	b.set(wantsToken)
	var handle *deps.Handle[*grpc.ClientConn]
	conformance.Must(t, conformance.NewService(t, fx.Populate(&handle),
		deps.Critical("billing", conformance.Patience, grpcdep.Driver(b.addr, plaintext, grpc.WithPerRPCCredentials(callersToken{})))).Start())
	conformance.Must(t, handle.Do(context.WithValue(t.Context(), callersToken{}, token("caller")), callFor(codes.OK)))
}
