package lifecycle

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// serveAttach attaches a server that runs until shutdown has returned.
func serveAttach(svc *fixture, name string, shutdown func(context.Context) error) (running *atomic.Bool) {
	running, stop := new(atomic.Bool), make(chan struct{})
	svc.Attach(name, func() error {
		running.Store(true)
		defer running.Store(false)
		<-stop
		return errors.New("server closed")
	}, func(ctx context.Context) error {
		defer close(stop)
		return shutdown(ctx)
	})
	synctest.Wait()
	return running
}

func TestAttachedServersRunFromServingAndStopSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := func(context.Context) error { time.Sleep(time.Second); return nil }
		svc := serveNew(t, Config{})
		if svc.takesTraffic() {
			t.Error("a service with no server takes traffic")
		}
		early := serveAttach(svc, "early", slow)
		if early.Load() || !svc.takesTraffic() {
			t.Error("before the start is over, an attached server should count but not run")
		}
		svc.start()
		late := serveAttach(svc, "late", slow)
		svc.beginDrain()
		tooLate := serveAttach(svc, "too late", slow)
		if !early.Load() || !late.Load() || tooLate.Load() {
			t.Errorf("running: early %v, late %v, too late %v", early.Load(), late.Load(), tooLate.Load())
		}
		began := time.Now()
		svc.finishInTime()
		if took := time.Since(began); took != time.Second || early.Load() || late.Load() || len(svc.failures) > 0 {
			t.Errorf("the shutdown took %v with %d failures, want 1s and none", took, len(svc.failures))
		}
	})
}

func TestAttachedServerThatNeverStartedIsNotShutDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		svc := serveNew(t, Config{})
		serveAttach(svc, "grpc", func(context.Context) error { return errors.New("shutdown was called") })
		svc.finishInTime()
	})
}

func TestAttachedServerThatDiesFailsTheService(t *testing.T) {
	for want, serve := range map[string]func() error{
		"must block":    func() error { return nil },
		"port is taken": func() error { return errors.New("port is taken") },
		"panic: broken": func() error { panic("broken") },
		"is nil":        nil,
	} {
		svc := serveNew(t, Config{})
		svc.Attach("grpc", serve, func(context.Context) error { return nil })
		svc.start()
		serveWantError(t, serveReceive(t, svc.failures), `"grpc"`, want)
	}
}

func TestFailedAndHungShutdownsAreNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		svc := serveNew(t, Config{})
		svc.start()
		serveAttach(svc, "failing", func(context.Context) error { return errors.New("flush failed") })
		serveAttach(svc, "hung", func(context.Context) error { time.Sleep(time.Minute); return nil })
		began := time.Now()
		serveWantError(t, <-svc.finish(time.Second), `"failing": flush failed`, `"hung": did not return`)
		if took := time.Since(began); took > 1100*time.Millisecond {
			t.Errorf("the drain took %v, with a cutoff of 1s", took)
		}
		time.Sleep(time.Hour)
	})
}
