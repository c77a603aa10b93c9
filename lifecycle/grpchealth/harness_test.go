package grpchealth_test

import (
	"context"
	"log/slog"
	"net"
	"reflect"
	"testing"
	"time"

	"go.uber.org/fx"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/readyfx/readyfx/lifecycle"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	serving    = healthpb.HealthCheckResponse_SERVING
	notServing = healthpb.HealthCheckResponse_NOT_SERVING
	unknown    = healthpb.HealthCheckResponse_SERVICE_UNKNOWN

	drainDelay = 5 * time.Second
	patience   = time.Minute
)

type servingStatus = healthpb.HealthCheckResponse_ServingStatus

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newApp(opts ...fx.Option) *fx.App {
	return fx.New(fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)),
		lifecycle.Module(lifecycle.Config{DrainDelay: drainDelay}), fx.Options(opts...))
}

type client struct {
	healthpb.HealthClient
	t   *testing.T
	ctx context.Context
}

func dial(t *testing.T, addr string, opts ...grpc.DialOption) client {
	t.Helper()
	conn, err := grpc.NewClient("passthrough:///"+addr, append(opts, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(func() { cancel(); conn.Close() })
	return client{healthpb.NewHealthClient(conn), t, ctx}
}

// inMemory returns a listener and its client, which a synctest bubble can wait on.
func inMemory(t *testing.T, opts ...grpc.DialOption) (net.Listener, client) {
	listener := bufconn.Listen(1 << 16)
	dialer := func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }
	return listener, dial(t, "memory", append(opts, grpc.WithContextDialer(dialer))...)
}

// want holds Check and List to the same answers.
func (c client) want(live, ready servingStatus) {
	c.t.Helper()
	list, hasList := c.list()
	if hasList && len(list) != 3 {
		c.t.Errorf("List has %v, want three names", list)
	}
	for name, want := range map[string]servingStatus{"liveness": live, "readiness": ready, "": ready} {
		checked, err := c.Check(c.ctx, &healthpb.HealthCheckRequest{Service: name})
		must(c.t, err)
		if listed := list[name].GetStatus(); checked.Status != want || hasList && listed != want {
			c.t.Errorf("%q is %v in Check and %v in List, want %v", name, checked.Status, listed, want)
		}
	}
}

// list calls List by name, and reports false if this version of gRPC does not have it.
func (c client) list() (map[string]*healthpb.HealthCheckResponse, bool) {
	c.t.Helper()
	method := reflect.ValueOf(c.HealthClient).MethodByName("List")
	if !method.IsValid() {
		return nil, false
	}
	results := method.Call([]reflect.Value{reflect.ValueOf(c.ctx), reflect.New(method.Type().In(1).Elem())})
	err, _ := results[1].Interface().(error)
	must(c.t, err)
	return results[0].Elem().FieldByName("Statuses").Interface().(map[string]*healthpb.HealthCheckResponse), true
}

type watcher struct {
	t      *testing.T
	stream healthpb.Health_WatchClient
}

func (c client) watch(name string) watcher {
	c.t.Helper()
	stream, err := c.Watch(c.ctx, &healthpb.HealthCheckRequest{Service: name})
	must(c.t, err)
	return watcher{c.t, stream}
}

func (w watcher) next(want servingStatus) watcher {
	w.t.Helper()
	if got, err := w.stream.Recv(); err != nil || got.Status != want {
		w.t.Fatalf("Watch got %v, %v, want %v", got, err, want)
	}
	return w
}

func (w watcher) ends() {
	w.t.Helper()
	if got, err := w.stream.Recv(); status.Code(err) != codes.Unavailable || status.Convert(err).Message() != "the server is stopping" {
		w.t.Fatalf("Watch got %v, %v, want the server to end it with UNAVAILABLE", got, err)
	}
}
