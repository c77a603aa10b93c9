//go:build long

package grpc_test

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/fx"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/grpchealth"
)

// A backend is a server at gRPC's defaults, whose handlers a test can slow down or break.
type backend struct {
	pb.UnimplementedTestServiceServer
	addr   string
	health *health.Server
	calls  atomic.Int64
	// before, if set, runs ahead of each unary handler, and may answer in its place.
	before atomic.Pointer[hook]
}

type hook func(ctx context.Context, isCheck bool) error

func startBackend(t *testing.T, options ...grpc.ServerOption) *backend {
	b := &backend{addr: servers.SteadyAddr(t), health: health.NewServer()}
	listener, err := net.Listen("tcp", b.addr)
	conformance.Must(t, err)
	running := grpc.NewServer(append(options, grpc.UnaryInterceptor(b.intercept))...)
	pb.RegisterTestServiceServer(running, b)
	grpc_health_v1.RegisterHealthServer(running, b.health)
	go func() { _ = running.Serve(listener) }() // It ends at Stop.
	t.Cleanup(running.Stop)
	return b
}

// startReplica serves as a readyfx service does: it reports NOT_SERVING through its drain, and
// goes on answering calls.
func startReplica(t *testing.T, addr string) (stop func()) {
	listener, err := net.Listen("tcp", addr)
	conformance.Must(t, err)
	app := fx.New(fx.NopLogger, lifecycle.Module(lifecycle.Config{}), fx.Supply(quiet), fx.Invoke(func(service *lifecycle.Service) {
		running := grpc.NewServer()
		pb.RegisterTestServiceServer(running, new(backend))
		grpchealth.Register(running, service)
		service.Attach("grpc", func() error { return running.Serve(listener) }, func(ctx context.Context) error {
			defer context.AfterFunc(ctx, running.Stop)()
			running.GracefulStop()
			return nil
		})
	}))
	conformance.Must(t, app.Start(conformance.Within(t, conformance.Patience)))
	stop = func() { _ = app.Stop(conformance.Within(t, fx.DefaultTimeout)) } // The clients show what a bad stop loses.
	t.Cleanup(stop)
	return stop
}

func (b *backend) set(before hook) { b.before.Store(&before) }

func (b *backend) intercept(ctx context.Context, req any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if before := b.before.Load(); before != nil && *before != nil {
		if err := (*before)(ctx, info.FullMethod == grpc_health_v1.Health_Check_FullMethodName); err != nil {
			return nil, err
		}
	}
	return handle(ctx, req)
}

// UnaryCall takes ResponseSize for the milliseconds to work, and answers with the status that it is asked for.
func (b *backend) UnaryCall(ctx context.Context, req *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	b.calls.Add(1)
	if err := pause(ctx, time.Duration(req.GetResponseSize())*time.Millisecond); err != nil {
		return nil, err
	}
	return new(pb.SimpleResponse), status.Error(codes.Code(req.GetResponseStatus().GetCode()), "as asked")
}

// FullDuplexCall answers each message.
func (b *backend) FullDuplexCall(stream pb.TestService_FullDuplexCallServer) error {
	b.calls.Add(1)
	for {
		if _, err := stream.Recv(); err != nil {
			return nil
		}
		if err := stream.Send(new(pb.StreamingOutputCallResponse)); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	}
}

func slowHealth(d time.Duration) hook {
	return func(ctx context.Context, isCheck bool) error {
		if !isCheck {
			return nil
		}
		return pause(ctx, d)
	}
}

func wantsToken(ctx context.Context, _ bool) error {
	if len(metadata.ValueFromIncomingContext(ctx, "token")) == 0 {
		return status.Error(codes.Unauthenticated, "no token")
	}
	return nil
}
