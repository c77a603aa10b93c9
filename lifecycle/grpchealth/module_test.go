package grpchealth_test

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/grpchealth"
)

var onLoopback = grpchealth.Config{Addr: "127.0.0.1:0"}

// pause holds a step of the start or the stop while the test looks at it.
type pause struct{ reached, resume chan struct{} }

func newPause() pause { return pause{make(chan struct{}), make(chan struct{})} }

func (p pause) wait() { close(p.reached); <-p.resume }

func TestPortAnswersFromAnEagerDependencyToTheLastClose(t *testing.T) {
	dialling, closing := newPause(), newPause()
	var port *grpchealth.Port
	built := make(chan *fx.App)
	go func() {
		built <- newApp(grpchealth.Module(onLoopback), fx.Populate(&port), fx.Invoke(func(*int) {}),
			fx.Replace(lifecycle.Config{DrainDelay: 100 * time.Millisecond}),
			deps.Critical("db", patience, deps.Driver[*int]{
				Dial:  func(context.Context) (*int, error) { dialling.wait(); return new(int), nil },
				Check: func(context.Context, *int) error { return nil },
				Close: func(context.Context, *int) error { closing.wait(); return nil },
			}, deps.Eager(), deps.AttemptTimeout(patience)))
	}()
	<-dialling.reached
	for deadline := time.Now().Add(patience); port.Addr() == nil; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the port did not open")
		}
	}
	c := dial(t, port.Addr().String())
	c.want(serving, notServing)
	live, ready := c.watch("liveness").next(serving), c.watch("readiness").next(notServing)
	close(dialling.resume)

	app := <-built
	must(t, app.Start(t.Context()))
	ready.next(serving)

	stopped := stopInBackground(app)
	<-closing.reached
	ready.next(notServing)
	c.want(serving, notServing)
	close(closing.resume)
	must(t, <-stopped)
	if got, err := live.stream.Recv(); err == nil {
		t.Errorf("liveness changed to %v", got)
	}
}

func TestSilentClientDoesNotHoldUpTheStop(t *testing.T) {
	var port *grpchealth.Port
	app, _ := start(t, grpchealth.Module(onLoopback), fx.Populate(&port))
	conn, err := net.Dial("tcp", port.Addr().String())
	must(t, err)
	defer conn.Close()
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = conn.Read(make([]byte, 1)) // the server's settings: it has accepted
	must(t, err)

	began := time.Now()
	must(t, app.Stop(t.Context()))
	if took := time.Since(began); took > 8*time.Second {
		t.Errorf("the stop took %v: it waited for the handshake to time out", took)
	}
	_, err = io.ReadAll(conn)
	must(t, err)
}

func TestFailedStartFreesThePort(t *testing.T) {
	var port *grpchealth.Port
	app := newApp(grpchealth.Module(onLoopback), fx.Populate(&port), fx.Invoke(func(lc fx.Lifecycle) {
		lc.Append(fx.StartHook(func() error { return errors.New("no schema") }))
	}))
	wantError(t, app.Start(t.Context()), "no schema")
	listener, err := net.Listen("tcp", port.Addr().String())
	must(t, err)
	listener.Close()
}

func TestConfig(t *testing.T) {
	for name, test := range map[string]struct {
		option  fx.Option
		listens bool
	}{
		"empty":    {grpchealth.Module(grpchealth.Config{}), false},
		"replaced": {fx.Options(grpchealth.Module(grpchealth.Config{}), fx.Replace(onLoopback)), true},
		"from the graph": {fx.Options(fx.Supply(onLoopback.Addr),
			grpchealth.ModuleFrom(func(addr string) grpchealth.Config { return grpchealth.Config{Addr: addr} })), true},
	} {
		t.Run(name, func(t *testing.T) {
			var port *grpchealth.Port
			start(t, test.option, fx.Populate(&port))
			if listens := port.Addr() != nil; listens != test.listens {
				t.Errorf("Addr is %v", port.Addr())
			}
		})
	}
}

func TestMisuse(t *testing.T) {
	wantError(t, fx.New(fx.NopLogger, grpchealth.Module(onLoopback)).Err(), "module_test.go:", "add lifecycle.Module")
	wantError(t, newApp(grpchealth.ModuleFrom[int](nil)).Err(), "nil function")

	taken, err := net.Listen("tcp", onLoopback.Addr)
	must(t, err)
	defer taken.Close()
	for _, addr := range []string{taken.Addr().String(), "8086"} {
		wantError(t, newApp(grpchealth.Module(grpchealth.Config{Addr: addr})).Start(t.Context()), "grpchealth.Config.Addr", addr)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

// fx leaves an optional value nil if its constructor lacks an input.
func TestMissingInputOfLifecycleIsNamed(t *testing.T) {
	type settings struct{}
	app := fx.New(fx.NopLogger, grpchealth.Module(onLoopback), lifecycle.ModuleFrom(func(settings) lifecycle.Config { return lifecycle.Config{} }))
	wantError(t, app.Err(), "missing type", "settings")
}
