//go:build long

// Package grpchealth_test asks lifecycle/grpchealth with the real grpc-health-probe.
package grpchealth_test

import (
	"context"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"
	"go.uber.org/goleak"
	"google.golang.org/grpc"

	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/grpchealth"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The probe's exit codes.
const (
	serving      = 0
	noConnection = 2
	callFailed   = 3
	notServing   = 4
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// buildProbe returns the path of the version that testdata/probe pins. Go caches the program.
func buildProbe(t *testing.T) string {
	t.Helper()
	var stderr strings.Builder
	build := exec.CommandContext(t.Context(), "go", "tool", "-n", "grpc-health-probe")
	build.Dir, build.Env, build.Stderr = "testdata/probe", append(os.Environ(), "GOWORK=off"), &stderr
	path, err := build.Output()
	if err != nil {
		t.Fatalf("building grpc-health-probe: %v\n%s", err, &stderr)
	}
	return strings.TrimSpace(string(path))
}

func TestRealProbeThroughTheLifeOfAService(t *testing.T) {
	probe := buildProbe(t)
	wantExit := func(when string, addr net.Addr, name string, want int, timeout string) {
		t.Helper()
		run := exec.CommandContext(t.Context(), probe, "-addr", addr.String(), "-service", name, "-connect-timeout", timeout, "-rpc-timeout", timeout)
		if out, err := run.CombinedOutput(); run.ProcessState.ExitCode() != want {
			t.Errorf("%s, %q: %v, want exit status %d\n%s", when, name, err, want, out)
		}
	}
	want := func(when string, live, ready int, addrs ...net.Addr) {
		t.Helper()
		for _, addr := range addrs {
			for name, code := range map[string]int{"liveness": live, "readiness": ready, "": ready, "other": callFailed} {
				wantExit(when, addr, name, code, "20s")
			}
		}
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	traffic := listener.Addr()
	var (
		service *lifecycle.Service
		port    *grpchealth.Port
	)
	app := fx.New(fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), fx.Populate(&service, &port),
		lifecycle.Module(lifecycle.Config{DrainDelay: -1}),
		grpchealth.Module(grpchealth.Config{Addr: "127.0.0.1:0"}),
		fx.Invoke(func(lc fx.Lifecycle) {
			server := grpc.NewServer()
			grpchealth.Register(server, service)
			service.Attach("grpc", func() error { return server.Serve(listener) }, func(context.Context) error {
				want("draining", serving, notServing, traffic, port.Addr())
				server.GracefulStop()
				return nil
			})
			lc.Append(fx.StartStopHook(func() {
				want("starting", serving, notServing, port.Addr())
				wantExit("starting", traffic, "liveness", noConnection, "200ms")
			}, func() {
				want("stopping", serving, notServing, port.Addr())
			}))
		}))
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	must(t, app.Start(ctx))
	want("serving", serving, serving, traffic, port.Addr())

	release := service.Hold("warm-up")
	want("held", serving, notServing, traffic, port.Addr())
	release()

	heartbeat := service.Heartbeat("loop", time.Nanosecond)
	for service.Live() && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	want("stalled", notServing, serving, traffic, port.Addr())
	heartbeat.Stop()

	must(t, app.Stop(ctx))
}
