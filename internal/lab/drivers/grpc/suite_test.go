//go:build long

package grpc_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/keepalive"

	"github.com/readyfx/readyfx/deps/grpcdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
)

type (
	setup  = conformance.Setup[*grpc.ClientConn]
	faulty = conformance.Misconfiguration[*grpc.ClientConn]
)

func newSetup(t *testing.T, s *server) (r setup, addr string) {
	proxy := conformance.Proxy(t, s.addr)
	return setup{
		Proxies:  []*faultproxy.Proxy{proxy},
		Call:     callFor(codes.OK),
		Restart:  s.restart,
		Saturate: func(conn *grpc.ClientConn) func() error { return saturate(t, conn) },
		Benign: map[string]func(context.Context, *grpc.ClientConn) error{
			"not found":        callFor(codes.NotFound),
			"invalid argument": callFor(codes.InvalidArgument),
			"oversized": func(ctx context.Context, conn *grpc.ClientConn) error {
				_, err := pb.NewTestServiceClient(conn).UnaryCall(ctx, &pb.SimpleRequest{Payload: &pb.Payload{Body: make([]byte, 2048)}})
				return err
			},
		},
	}, proxy.Addr()
}

func TestDriver(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) setup {
		r, addr := newSetup(t, startServer(t, health.NewServer(), serverTLS))
		r.Source = grpcdep.Driver(addr, trusting, loggedIn)
		r.Misconfigured = map[string]faulty{
			"empty":           {Driver: grpcdep.Driver(" "), Says: "empty"},
			"no host":         {Driver: grpcdep.Driver("passthrough:///" + strings.TrimPrefix(addr, "127.0.0.1")), Says: "name the host"},
			"wrong token":     {Driver: grpcdep.Driver(addr, trusting, grpc.WithPerRPCCredentials(token("hunter2"))), Says: "check the credentials"},
			"untrusted":       {Driver: grpcdep.Driver(addr, loggedIn), Says: "trusted certificates"},
			"unknown service": {Driver: grpcdep.Driver(addr, trusting, loggedIn, grpcdep.HealthService("biling")), Says: `"biling"`},
		}
		return r
	})
}

func TestDriverOnPlaintextWithoutHealthService(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) setup {
		r, addr := newSetup(t, startServer(t, nil))
		r.Source = grpcdep.Driver(addr, plaintext, loggedIn)
		r.Misconfigured = map[string]faulty{"TLS by default": {Driver: grpcdep.Driver(addr), Says: "speaks plaintext"}}
		return r
	})
}

func TestProvided(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) setup {
		r, addr := newSetup(t, startServer(t, health.NewServer(), serverTLS))
		r.Source = grpcdep.Provided()
		graph := func(login grpc.DialOption) fx.Option {
			return fx.Provide(func(lc fx.Lifecycle) (*grpc.ClientConn, error) {
				conn, err := grpc.NewClient(addr, trusting, login,
					grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 2 * time.Second}))
				if err == nil {
					lc.Append(fx.StopHook(conn.Close))
				}
				return conn, err
			})
		}
		r.Graph = graph(loggedIn)
		r.Misconfigured = map[string]faulty{
			"wrong token": {Graph: graph(grpc.WithPerRPCCredentials(token("hunter2"))), Says: "check the credentials"},
		}
		return r
	})
}
