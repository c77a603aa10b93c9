//go:build long

package grpc_test

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
	"google.golang.org/grpc/status"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/grpcdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

type (
	twins    = conformance.Twins[*grpc.ClientConn]
	traffic  = conformance.Traffic[*grpc.ClientConn]
	scenario = conformance.Scenario[*grpc.ClientConn]
	twinCall = func(context.Context, *grpc.ClientConn, conformance.Request) error
)

var quiet = slog.New(slog.DiscardHandler)

// work is a call that carries its caller's token, and takes the server d.
func work(d time.Duration, code codes.Code) twinCall {
	return func(ctx context.Context, conn *grpc.ClientConn, r conformance.Request) error {
		_, err := pb.NewTestServiceClient(conn).UnaryCall(metadata.AppendToOutgoingContext(ctx, "token", "ada"), &pb.SimpleRequest{
			ResponseSize: int32(d.Milliseconds()), Payload: &pb.Payload{Body: r.Payload}, ResponseStatus: &pb.EchoStatus{Code: int32(code)},
		})
		return err
	}
}

// dialling returns a twin's target and options. With several servers, it balances among them.
func dialling(r *conformance.Route) (string, []grpc.DialOption) {
	if len(r.Proxies) == 1 {
		return r.Addr(), []grpc.DialOption{plaintext}
	}
	var state resolver.State
	for _, proxy := range r.Proxies {
		state.Addresses = append(state.Addresses, resolver.Address{Addr: proxy.Addr()})
	}
	names := manual.NewBuilderWithScheme("fleet")
	names.InitialState(state)
	return "fleet:///billing", []grpc.DialOption{
		plaintext, grpc.WithResolvers(names), grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"round_robin": {}}]}`),
	}
}

// TestTwins is not parallel, since its load would starve the other tests' sped-up checks.
func TestTwins(t *testing.T) {
	conformance.RunTwins(t, conformance.Library[*grpc.ClientConn]{
		Servers: []string{startBackend(t).addr},
		Plain: func(r *conformance.Route) (*grpc.ClientConn, error) {
			target, options := dialling(r)
			return grpc.NewClient(target, options...)
		},
		Close: func(_ context.Context, conn *grpc.ClientConn) error { return conn.Close() },
		Driver: func(r *conformance.Route) deps.Driver[*grpc.ClientConn] {
			target, options := dialling(r)
			return grpcdep.Driver(target, options...)
		},
		Provided: func(*conformance.Route) deps.Source[*grpc.ClientConn] { return grpcdep.Provided() },
		Guards:   true,
		Call:     work(0, codes.OK),
		Slow:     work(3*time.Second, codes.OK),
		Benign: map[string]twinCall{
			"not found": work(0, codes.NotFound),
			"text that cannot be sent": func(ctx context.Context, conn *grpc.ClientConn, r conformance.Request) error {
				return work(0, codes.OK)(metadata.AppendToOutgoingContext(ctx, "user", "Zoë"), conn, r)
			},
		},
	},
		scenario{Name: "slow health and long calls", Long: true, StaysUp: true, Script: slowHealthAndLongCalls},
		scenario{Name: "hung health and quick calls", Long: true, StaysUp: true, StaysClosed: true, Script: hungHealthAndQuickCalls},
		scenario{Name: "every stream taken", Long: true, StaysUp: true, Script: everyStreamTaken},
		scenario{Name: "rolling deploy", Long: true, StaysUp: true, StaysClosed: true, Script: rollingDeploy},
		scenario{Name: "the only backend in use drains", Long: true, StaysUp: true, StaysClosed: true, Script: drainBehindOneAddress},
		scenario{Name: "one backend is not serving", Long: true, StaysUp: true, StaysClosed: true, Script: oneBackendNotServing},
		scenario{Name: "each caller's token", Long: true, StaysUp: true, StaysClosed: true, Script: eachCallersToken},
		scenario{Name: "callers who hang up on hung handlers", Long: true, Script: hungHandlers},
		scenario{Name: "calls fail while checks pass", Long: true, StaysUp: true, Script: failingCalls},
		scenario{Name: "silent failover", Long: true, Script: silentFailover},
	)
}

func slowHealthAndLongCalls(tw *twins) {
	b := startBackend(tw.T)
	tw.Start(b.addr)
	tw.Change(func() { b.set(slowHealth(4 * time.Second)) })
	tw.Send(traffic{Call: work(26*time.Second, codes.OK), Every: -1, Count: 4, Deadline: time.Minute})
	tw.WantWarning("too slow")
	tw.Finish()
}

func hungHealthAndQuickCalls(tw *twins) {
	b := startBackend(tw.T)
	tw.Start(b.addr)
	tw.Send(traffic{})
	b.set(slowHealth(time.Hour))
	tw.WantWarning("grpc at")
	tw.Wait(15 * time.Second)
}

func everyStreamTaken(tw *twins) {
	tw.Start(startBackend(tw.T, grpc.MaxConcurrentStreams(maxStreams)).addr)
	tw.Change(func() {})
	tw.Send(traffic{Call: work(20*time.Second, codes.OK), Every: -1, Count: maxStreams, Deadline: time.Minute})
	tw.Wait(time.Second)
	tw.Send(traffic{Every: 4 * time.Second, Count: 4, Deadline: time.Minute})
	tw.Wait(20 * time.Second)
}

// rollingDeploy replaces three replicas in turn, at their default drain delay.
func rollingDeploy(tw *twins) {
	var addrs []string
	var stops []func()
	for range 3 {
		addr := servers.SteadyAddr(tw.T)
		addrs, stops = append(addrs, addr), append(stops, startReplica(tw.T, addr))
	}
	tw.Start(addrs...)
	tw.Send(traffic{Every: 250 * time.Millisecond})
	for i, stop := range stops {
		stop()
		startReplica(tw.T, addrs[i])
		tw.Wait(3 * time.Second)
	}
	tw.WantHealthy()
}

// drainBehindOneAddress is a deploy behind a balancer that gives new connections to the new replica.
func drainBehindOneAddress(tw *twins) {
	old, next := servers.SteadyAddr(tw.T), servers.SteadyAddr(tw.T)
	stop := startReplica(tw.T, old)
	startReplica(tw.T, next)
	tw.Start(old)
	tw.Send(traffic{})
	tw.Wait(3 * time.Second) // The drain then takes in three checks.
	for _, twin := range tw.All {
		twin.Proxies[0].MoveTo(next)
	}
	stop()
	tw.WantHealthy()
}

func oneBackendNotServing(tw *twins) {
	sick := startBackend(tw.T)
	tw.Start(sick.addr, tw.Library.Servers[0])
	sick.health.SetServingStatus("", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	tw.WantWarning("another backend is serving")
	tw.Send(traffic{Count: 10})
	tw.Wait(5 * time.Second)
}

func eachCallersToken(tw *twins) {
	b := startBackend(tw.T)
	tw.Start(b.addr)
	b.set(wantsToken)
	tw.WantWarning("the check was rejected")
	tw.Wait(5 * time.Second)
	tw.Send(traffic{Every: -1, Count: 5})
}

func hungHandlers(tw *twins) {
	b := startBackend(tw.T)
	tw.Start(b.addr)
	tw.Change(func() { b.set(func(ctx context.Context, _ bool) error { return pause(ctx, time.Hour) }) })
	end := tw.Send(traffic{HangUp: true, Deadline: 500 * time.Millisecond})
	tw.WantStatus("Down, or a Warning if calls cannot be seen", func(f conformance.Form, s deps.Status) bool {
		return s.State == deps.Down || f.Provided && s.Warning != nil
	})
	end()
	tw.Finish()
	b.set(nil)
	tw.WantBackWithin(4 * time.Second) // A check that is hanging has to end first.
	tw.Send(traffic{})
	tw.Wait(5 * time.Second)
	tw.WantHealthy()
}

func failingCalls(tw *twins) {
	tw.Library.Only = func(f conformance.Form) bool { return !f.Provided || f.Access == conformance.Handle } // Others have no seam.
	b := startBackend(tw.T)
	var broken atomic.Bool
	b.set(func(_ context.Context, isCheck bool) error {
		if broken.Load() && !isCheck {
			return status.Error(codes.Unavailable, "no database")
		}
		return nil
	})
	tw.Start(b.addr)
	tw.Change(func() { broken.Store(true) })
	tw.Send(traffic{})
	tw.WantStatus("the calls' error", func(_ conformance.Form, s deps.Status) bool {
		return s.Warning != nil && strings.Contains(s.Warning.Error(), "no database")
	})
	tw.Wait(12 * time.Second)
	tw.Change(func() { broken.Store(false) })
	tw.WantHealthy()
}

// silentFailover leaves the plain channel broken for good.
func silentFailover(tw *twins) {
	tw.Library.Only = func(f conformance.Form) bool { return !f.Provided }
	tw.Start()
	tw.Inflict((*faultproxy.Proxy).FailOver)
	tw.Send(traffic{Deadline: time.Second})
	tw.WantWarning("")
	tw.WantHealthy()
}
