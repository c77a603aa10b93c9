package grpcdep_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/grpcdep"
	"github.com/readyfx/readyfx/lifecycle"
)

// These tests rest on gRPC's insides, so they run here, on its oldest version too.

// A memoryServer numbers its connections from 1, and gives a check's number to its health handler.
// Any other method answers each message.
type memoryServer struct {
	stats.Handler
	connections atomic.Int32
	health      func(ctx context.Context, connection int32) error
}

type connectionKey struct{}

func (s *memoryServer) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context {
	return context.WithValue(ctx, connectionKey{}, s.connections.Add(1))
}

func (s *memoryServer) handle(_ any, stream grpc.ServerStream) error {
	if method, _ := grpc.MethodFromServerStream(stream); method == grpc_health_v1.Health_Check_FullMethodName {
		if err := s.health(stream.Context(), stream.Context().Value(connectionKey{}).(int32)); err != nil {
			return err
		}
		return stream.SendMsg(&grpc_health_v1.HealthCheckResponse{Status: grpc_health_v1.HealthCheckResponse_SERVING})
	}
	for stream.RecvMsg(new(message)) == nil {
		if err := stream.SendMsg(new(message)); err != nil {
			return err
		}
	}
	return nil
}

// endings counts the refusals that a stats handler is shown.
type endings struct{ refused atomic.Int32 }

func (*endings) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (*endings) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (*endings) HandleConn(context.Context, stats.ConnStats)                       {}

func (e *endings) HandleRPC(_ context.Context, event stats.RPCStats) {
	if end, ok := event.(*stats.End); ok && errors.Is(end.Error, deps.ErrUnavailable) {
		e.refused.Add(1)
	}
}

type service struct {
	fx.In
	Conn     *grpc.ClientConn
	Handle   *deps.Handle[*grpc.ClientConn]
	Registry *deps.Registry
}

// declare starts a service with a guarded channel to a memoryServer, at the default settings.
func declare(t *testing.T, health func(context.Context, int32) error, opts ...grpc.DialOption) (s service) {
	listener, backend := bufconn.Listen(1<<16), &memoryServer{Handler: new(endings), health: health}
	server := grpc.NewServer(grpc.StatsHandler(backend), grpc.UnknownServiceHandler(backend.handle))
	go func() { _ = server.Serve(listener) }() // It ends at Stop.
	t.Cleanup(server.Stop)
	driver := grpcdep.Driver("passthrough:///memory", append([]grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) })}, opts...)...)
	app := fxtest.New(t, fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), lifecycle.Module(lifecycle.Config{DrainDelay: -1}),
		deps.Optional("billing", driver, deps.Guarded()), fx.Invoke(func(in service) { s = in }))
	t.Cleanup(app.RequireStart().RequireStop)
	synctest.Wait()
	return s
}

func hang(ctx context.Context) error {
	<-ctx.Done()
	return status.FromContextError(ctx.Err()).Err()
}

func TestASilentConnectionIsReplacedAndItsStreamGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var silent atomic.Bool
		s := declare(t, func(ctx context.Context, connection int32) error {
			if silent.Load() && connection == 1 {
				return hang(ctx)
			}
			return nil
		})
		stream, err := openStream(t.Context(), s.Conn)
		if err != nil {
			t.Fatal(err)
		}
		before := s.Handle.Status()
		silent.Store(true)
		time.Sleep(time.Minute)
		if now := s.Handle.Status(); now.State != deps.Up || now.Warning != nil || !now.Since.Equal(before.Since) {
			t.Errorf("the status is %+v", now)
		}
		if err := errors.Join(stream.SendMsg(new(message)), stream.RecvMsg(new(message))); err != nil {
			t.Errorf("the stream was cut: %v", err)
		}
	})
}

func TestASlowHealthServiceIsAWarningAndAHungOneIsDown(t *testing.T) {
	for takes, want := range map[time.Duration]deps.State{4 * time.Second: deps.Up, 6 * time.Second: deps.Up, time.Hour: deps.Down} {
		synctest.Test(t, func(t *testing.T) {
			s := declare(t, func(ctx context.Context, _ int32) error {
				select {
				case <-time.After(takes):
					return nil
				case <-ctx.Done():
					return hang(ctx)
				}
			})
			time.Sleep(20 * time.Second)
			for range 100 {
				time.Sleep(time.Second)
				if got := s.Handle.Status(); got.State != want || want == deps.Up && got.Warning == nil {
					t.Fatalf("with answers after %v, the status is %+v", takes, got)
				}
			}
		})
	}
}

func TestTheStatusFollowsASlowReconnectAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var back atomic.Bool
		listener, server := bufconn.Listen(1<<16), grpc.NewServer()
		go func() { _ = server.Serve(listener) }() // It ends at Stop.
		defer server.Stop()
		s := declare(t, nil, grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			if !back.Load() {
				return nil, errors.New("connection refused")
			}
			time.Sleep(500 * time.Millisecond)
			return listener.DialContext(ctx)
		}))
		time.Sleep(time.Minute)
		back.Store(true)
		s.Conn.WaitForStateChange(t.Context(), connectivity.TransientFailure)
		time.Sleep(500 * time.Millisecond)
		if got := s.Handle.Status(); got.State != deps.Up {
			t.Errorf("the channel is %v, and the status %+v", s.Conn.GetState(), got)
		}
	})
}

type token struct{ err error }

func (token) RequireTransportSecurity() bool { return false }

func (t token) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"token": "wrong"}, t.err
}

func TestARejectedCheckIsMisconfiguredOnlyIfItCarriedAToken(t *testing.T) {
	for name, tc := range map[string]struct {
		option grpc.DialOption
		code   codes.Code
		want   bool
	}{
		"a wrong token":       {grpc.WithPerRPCCredentials(token{}), codes.Unauthenticated, true},
		"no token":            {nil, codes.Unauthenticated, false},
		"no caller to ask":    {grpc.WithPerRPCCredentials(token{errors.New("no caller")}), codes.Unauthenticated, false},
		"no right to a check": {grpc.WithPerRPCCredentials(token{}), codes.PermissionDenied, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			got := declare(t, func(context.Context, int32) error { return status.Error(tc.code, "no") }, tc.option).Handle.Status()
			if got.Misconfigured != tc.want || !tc.want && (got.State != deps.Up || got.Warning == nil) {
				t.Errorf("%s: the status is %+v", name, got)
			}
		})
	}
}

func TestAStatsHandlerSeesARefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen endings
		s := declare(t, func(context.Context, int32) error { return nil }, grpc.WithStatsHandler(&seen))
		if err := s.Registry.Switch("billing", false); err != nil {
			t.Fatal(err)
		}
		began := time.Now()
		for _, call := range []func(context.Context, *grpc.ClientConn) error{unary, readStream} {
			if err := call(t.Context(), s.Conn); !errors.Is(err, deps.ErrUnavailable) || status.Code(err) != codes.Unavailable {
				t.Errorf("got %v, want ErrUnavailable with the code Unavailable", err)
			}
		}
		if seen.refused.Load() != 2 || time.Since(began) > 0 {
			t.Errorf("it saw %d of 2 refusals, which took %v", seen.refused.Load(), time.Since(began))
		}
	})
}
