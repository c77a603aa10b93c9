package fxcompat_test

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

func TestAppIsFoundThroughItsShutdowner(t *testing.T) {
	app := fx.New(fx.NopLogger, fx.StopTimeout(time.Hour), fx.Invoke(func(lc fx.Lifecycle, s fx.Shutdowner) {
		found := fxcompat.AppOf(s)
		if got := found.StopTimeout(); got != time.Hour {
			t.Errorf("the stop timeout is %v", got)
		}
		lc.Append(fx.StopHook(func() {
			before := found.StopSignal()
			_ = s.Shutdown()
			if after := found.StopSignal(); before != nil || after != syscall.SIGTERM {
				t.Errorf("the signal is %v before Shutdown, and %v after it", before, after)
			}
		}))
	}))
	if err := errors.Join(app.Start(context.Background()), app.Stop(context.Background())); err != nil {
		t.Fatal(err)
	}
}

func TestInvokeErrorReachesItsOwnApplicationAlone(t *testing.T) {
	var got []error
	shared := fx.Options(fx.NopLogger, fx.Invoke(func(s fx.Shutdowner) {
		fxcompat.AppOf(s).OnInvokeError(func(err error) { got = append(got, err) })
	}))
	failure := errors.New("failed")
	fx.New(shared)
	_ = fx.ValidateApp(shared, fx.Invoke(func(int) {}))
	fx.New(shared, fx.Invoke(func() error { return failure }))
	if len(got) != 1 || !errors.Is(got[0], failure) {
		t.Errorf("got %v, want the one failure", got)
	}
}

type foreignShutdowner struct {
	fx.Shutdowner
	app string
}

func TestUnknownAppFailsSafe(t *testing.T) {
	for _, s := range []fx.Shutdowner{nil, foreignShutdowner{}, &foreignShutdowner{app: "other"}} {
		app := fxcompat.AppOf(s)
		app.OnInvokeError(func(error) {})
		app.ObserveCalls(nil)
		if app.StopTimeout() != fx.DefaultTimeout || app.StopSignal() != nil {
			t.Errorf("%T gave a stop timeout of %v and signal %v", s, app.StopTimeout(), app.StopSignal())
		}
	}
}

func TestOriginTellsAConstructorFromAnInvoke(t *testing.T) {
	var built, invoked fxcompat.Origin
	fx.New(fx.NopLogger, fx.Provide(func() int { built = fxcompat.OriginOfCaller(); return 0 }), fx.Invoke(func(int) { invoked = fxcompat.OriginOfCaller() }))
	if built.Invoked || !invoked.Invoked || !strings.Contains(built.Function, t.Name()) {
		t.Errorf("got %+v and %+v", built, invoked)
	}
}
