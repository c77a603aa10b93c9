package drill

import (
	"context"
	"fmt"
	"reflect"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/caller"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/testhooks"
	"github.com/readyfx/readyfx/internal/watch"
)

// Stub gives the named dependency a client that is Up before the first OnStart
// hook, and stays so. Its handle and, for a critical one, the bare T yield that
// client. Its driver is never called, even to close it, and may be Off. For a
// deps.Refreshed, pass the value. For a deps.Provided that is not Eager, give the
// same client to fx.Replace too, since the graph owns it. For "flags", pass an
// OpenFeature provider, which takes the place of flags.Config.Provider and is
// initialised, checked and shut down like any other.
//
// The stub of a deps.Guarded is guarded too. A *sql.DB, a pgx pool or a gRPC channel
// takes no guard once it is built, so the service gets another in front of the stub:
// see deps.Driver.Forward.
//
// A client of the wrong type fails fx.New, and an unknown name fails the start.
// Under [Run], a stub takes its faults like any dependency. The option may serve
// several applications.
func Stub[T any](name string, client T) fx.Option {
	stub := testhooks.Stub{Name: name, Declared: caller.OfUser(), Client: reflect.ValueOf(&client).Elem()}
	if inner := reflect.ValueOf(client); inner.IsValid() {
		stub.Client = inner // An interface's content fits more declarations than the interface.
	}
	return fx.Provide(fx.Annotated{Group: "readyfx.stubs", Target: func() *testhooks.Stub {
		own := stub
		return &own
	}})
}

// Break takes the named dependency Down, and keeps it so until [Mend]. When it
// returns, the handle refuses calls, flags fall back, and readiness has failed if
// the dependency is declared deps.FailsReadiness. A bare client still reaches its
// server, unless it is deps.Guarded. Before the start, Break makes the dependency refuse at boot.
//
// Get the registry with fx.Populate. Break ends the test if the dependency is
// unknown, Off or Stopped, or if a client that takes no guard stands in for a
// guarded one, so call it on the test's goroutine.
func Break(t testing.TB, registry *deps.Registry, name string) {
	t.Helper()
	dep := find(t, "drill.Break", registry, name)
	if err := ignoresFaults(dep); err != nil {
		t.Fatalf("drill.Break: %v", err)
	}
	breakDependency(dep)
}

// ignoresFaults explains a client that would go on answering where the real one refuses.
func ignoresFaults(dep *watch.Dependency) error {
	err := dep.Unguarded()
	if err == nil {
		return nil
	}
	return fmt.Errorf("%v is Guarded, but the client in its place takes no guard (%w), so no fault would reach its callers: "+
		"use drill.Stub in place of fx.Replace, and give a driver of your own a Forward", dep.Spec, redact.Error(err))
}

// breakDependency fails each round without a call to the real driver. Recover is
// replaced too, even if there is none, so that the open client is kept.
func breakDependency(dep *watch.Dependency) {
	dep.Override(func(driver *watch.Driver) *watch.Driver {
		broken := *driver
		broken.Open = func(context.Context) (*watch.Client, error) { return nil, testhooks.ErrBroken }
		broken.Fetch = func(context.Context) (any, error) { return nil, testhooks.ErrBroken }
		broken.Check = func(context.Context, *watch.Client) error { return testhooks.ErrBroken }
		broken.Recover = func(context.Context, *watch.Client) error { return nil }
		return &broken
	})
	dep.MarkDown(testhooks.ErrBroken)
}

// mendTimeout is for a real driver to connect again.
const mendTimeout = 10 * time.Second

// Mend ends a [Break], and returns once the dependency is Up, or at once before
// the start. It ends the test if the dependency is unknown, Off or Stopped, or
// is not Up within 10s, so call it on the test's goroutine.
func Mend(t testing.TB, registry *deps.Registry, name string) {
	t.Helper()
	dep := find(t, "drill.Mend", registry, name)
	dep.Override(nil)
	if launched := dep.CheckNow(); !launched {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), mendTimeout) // The context of t has ended in a Cleanup.
	defer cancel()
	if state, _ := dep.Wait(ctx); state != watch.Up { // The state says more than the context's error.
		t.Fatalf("drill.Mend: %v is still %v (%v): start its server, or give it a drill.Stub", dep.Spec, state, dep.Status().Err)
	}
}

func find(t testing.TB, caller string, registry *deps.Registry, name string) *watch.Dependency {
	t.Helper()
	if registry == nil {
		t.Fatalf("%s got a nil registry: fill it with fx.Populate", caller)
	}
	r := (*watch.Registry)(registry)
	dep := r.Find(name)
	if dep == nil {
		t.Fatalf("%s: dependency %q is unknown: name one of %s", caller, name, watch.Names(r.All()))
	}
	switch dep.State() {
	case watch.Off:
		t.Fatalf("%s: %v is off: configure it, switch it on, or give it a drill.Stub", caller, dep.Spec)
	case watch.Stopped:
		t.Fatalf("%s: %v is stopped: call this before the application stops", caller, dep.Spec)
	}
	return dep
}
