//go:build long

package grpc_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/fx"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/grpcdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/drill"
)

// guarded starts a service whose generated client is built on the bare channel. switchOff has every
// call refused, while an outage or an open circuit would let a trial through.
func guarded(t *testing.T, driver deps.Driver[*grpc.ClientConn], options ...deps.Option) (client pb.TestServiceClient, handle *deps.Handle[*grpc.ClientConn], switchOff func()) {
	var registry *deps.Registry
	options = append(options, deps.Guarded(), deps.CheckEvery(100*time.Millisecond), deps.Backoff(10*time.Millisecond, 200*time.Millisecond))
	conformance.Must(t, conformance.NewService(t, deps.Optional("billing", driver, options...), fx.Populate(&handle, &registry),
		fx.Invoke(func(conn *grpc.ClientConn) { client = pb.NewTestServiceClient(conn) })).Start())
	return client, handle, func() { conformance.Must(t, registry.Switch("billing", false)) }
}

func unaryCall(ctx context.Context, client pb.TestServiceClient, code codes.Code) error {
	_, err := client.UnaryCall(ctx, &pb.SimpleRequest{ResponseStatus: &pb.EchoStatus{Code: int32(code)}})
	return err
}

func echo(stream pb.TestService_FullDuplexCallClient) error {
	if err := stream.Send(new(pb.StreamingOutputCallRequest)); err != nil {
		return err
	}
	_, err := stream.Recv()
	return err
}

func wantRefusal(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, deps.ErrUnavailable) || status.Code(err) != codes.Unavailable {
		t.Errorf("got %v, want ErrUnavailable with the code Unavailable", err)
	}
}

func TestGeneratedCodeFailsFastAndRecovers(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, startBackend(t).addr)
	client, handle, _ := guarded(t, grpcdep.Driver(proxy.Addr(), plaintext, grpc.WithDefaultCallOptions(grpc.WaitForReady(true))))
	conformance.Await(t, handle, deps.Up)
	proxy.Refuse()
	conformance.Await(t, handle, deps.Down)
	conformance.Eventually(t, "refusals", func() bool { // One call a second is a trial.
		ctx := conformance.Within(t, 200*time.Millisecond)
		_, err := client.FullDuplexCall(ctx)
		return errors.Is(err, deps.ErrUnavailable) && errors.Is(unaryCall(ctx, client, codes.OK), deps.ErrUnavailable)
	})
	proxy.Restore()
	conformance.Eventually(t, "a call", func() bool { return unaryCall(t.Context(), client, codes.OK) == nil })
}

// instruments counts the service's calls as a tracer would.
type instruments struct{ intercepted, begun, ended, refused atomic.Int64 }

type servicesCall struct{}

func (i *instruments) options() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithStatsHandler(i),
		grpc.WithUnaryInterceptor(func(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, next grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			if strings.Contains(method, "TestService") {
				i.intercepted.Add(1)
			}
			return next(ctx, method, req, reply, conn, opts...)
		}),
		grpc.WithChainStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, next grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
			i.intercepted.Add(1)
			return next(ctx, desc, conn, method, opts...)
		}),
	}
}

func (*instruments) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (*instruments) HandleConn(context.Context, stats.ConnStats)                       {}

func (*instruments) TagRPC(ctx context.Context, info *stats.RPCTagInfo) context.Context {
	return context.WithValue(ctx, servicesCall{}, strings.Contains(info.FullMethodName, "TestService"))
}

func (i *instruments) HandleRPC(ctx context.Context, event stats.RPCStats) {
	if ctx.Value(servicesCall{}) != true {
		return
	}
	switch event := event.(type) {
	case *stats.Begin:
		i.begun.Add(1)
	case *stats.End:
		if i.ended.Add(1); errors.Is(event.Error, deps.ErrUnavailable) {
			i.refused.Add(1)
		}
	}
}

func TestInstrumentsSeeEveryCallAndARefusalIsNeitherSentNorRetried(t *testing.T) {
	t.Parallel()
	b := startBackend(t)
	var seen instruments
	retrying := grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": 4,
		"initialBackoff": "0.001s", "maxBackoff": "0.001s", "backoffMultiplier": 1, "retryableStatusCodes": ["UNAVAILABLE"]}}]}`)
	client, handle, switchOff := guarded(t, grpcdep.Driver(b.addr, append(seen.options(), plaintext, retrying)...))
	conformance.Await(t, handle, deps.Up)
	conformance.Must(t, unaryCall(t.Context(), client, codes.OK))
	conformance.WantError(t, unaryCall(t.Context(), client, codes.Internal), "as asked")
	switchOff()
	wantRefusal(t, unaryCall(t.Context(), client, codes.OK))
	_, err := client.FullDuplexCall(t.Context())
	wantRefusal(t, err)

	got := [...]int64{seen.intercepted.Load(), seen.begun.Load(), seen.ended.Load(), seen.refused.Load(), b.calls.Load()}
	if want := [...]int64{4, 4, 4, 2, 2}; got != want {
		t.Errorf("intercepted, begun, ended, refused and served are %v, want %v", got, want)
	}
}

func TestAStreamIsAdmittedOnceAndLeavesRoomForCalls(t *testing.T) {
	t.Parallel()
	client, handle, switchOff := guarded(t, grpcdep.Driver(startBackend(t).addr, plaintext), deps.Breaker(breaker.Config{MaxConcurrent: 1}))
	conformance.Await(t, handle, deps.Up)
	stream, err := client.FullDuplexCall(t.Context())
	conformance.Must(t, err)
	conformance.Must(t, echo(stream))
	conformance.WantError(t, unaryCall(t.Context(), client, codes.Internal), "as asked")
	switchOff()
	wantRefusal(t, unaryCall(t.Context(), client, codes.OK))
	conformance.Must(t, echo(stream))
}

func TestOnlyACallWithNoDeadlineGetsTheBreakersTimeout(t *testing.T) {
	t.Parallel()
	client, handle, _ := guarded(t, grpcdep.Driver(startBackend(t).addr, plaintext), deps.Breaker(breaker.Config{Timeout: 50 * time.Millisecond}))
	conformance.Await(t, handle, deps.Up)
	_, err := client.UnaryCall(conformance.Within(t, conformance.Patience), &pb.SimpleRequest{ResponseSize: 200})
	conformance.Must(t, err)
	if _, err := client.UnaryCall(t.Context(), &pb.SimpleRequest{ResponseSize: 20_000}); status.Code(err) != codes.DeadlineExceeded {
		t.Errorf("got %v, want a timeout", err)
	}
}

func TestAMalformedTargetStillGivesAChannel(t *testing.T) {
	t.Parallel()
	var seen instruments
	client, handle, _ := guarded(t, grpcdep.Driver("https://", seen.options()...))
	conformance.WantError(t, conformance.Await(t, handle, deps.Down).Err, "write host:port")
	wantRefusal(t, unaryCall(t.Context(), client, codes.OK))
	if seen.intercepted.Load() != 1 {
		t.Error("the user's interceptor did not see the call")
	}
}

func TestAProvidedChannelCannotBeGuarded(t *testing.T) {
	t.Parallel()
	conn, err := grpc.NewClient(startBackend(t).addr, plaintext)
	conformance.Must(t, err)
	defer conn.Close()
	err = conformance.NewService(t, fx.Supply(conn), deps.Optional("billing", grpcdep.Provided(), deps.Guarded())).Start()
	conformance.WantError(t, err, "deps.Replaces")
}

func TestTheDrillReachesAStub(t *testing.T) {
	stub, err := grpc.NewClient(startBackend(t).addr, plaintext)
	conformance.Must(t, err)
	defer stub.Close()
	conformance.Must(t, unaryCall(t.Context(), pb.NewTestServiceClient(stub), codes.OK))

	var billing, stock pb.TestServiceClient
	drill.Run(t, func() fx.Option {
		return fx.Options(lifecycle.Module(lifecycle.Config{}),
			deps.Optional("billing", grpcdep.Driver(""), deps.Guarded(), deps.Named()), drill.Stub("billing", stub),
			deps.Critical("stock", conformance.Patience, grpcdep.Driver(""), deps.Guarded()), drill.Stub("stock", stub),
			fx.Invoke(fx.Annotate(func(named, unnamed *grpc.ClientConn) {
				billing, stock = pb.NewTestServiceClient(named), pb.NewTestServiceClient(unnamed)
			}, fx.ParamTags(`name:"billing"`))))
	}, drill.Check(func(t *testing.T, scene drill.Scene) {
		for name, client := range map[string]pb.TestServiceClient{"billing": billing, "stock": stock} {
			stream, err := client.FullDuplexCall(t.Context())
			if slices.Contains(scene.Faulted, name) {
				wantRefusal(t, err)
				wantRefusal(t, unaryCall(t.Context(), client, codes.OK))
				continue
			}
			conformance.Must(t, err)
			conformance.Must(t, errors.Join(echo(stream), unaryCall(t.Context(), client, codes.OK)))
		}
	}))
}
