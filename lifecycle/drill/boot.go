package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"

	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/testhooks"
	"github.com/readyfx/readyfx/internal/watch"
	"github.com/readyfx/readyfx/lifecycle"
)

// boot builds and starts the application, and waits until it is ready, has
// failed with err, or is reported for taking too long. abort ends its start.
func (sc *scenario) boot(options fx.Option) (abort func(), err error) {
	ctx, abort := context.WithCancel(context.Background())
	sc.label.goLabelled(func() {
		defer close(sc.started)
		// A constructor may panic, or call t.Fatal.
		sc.bootErr = bounded.Call(context.Background(), 0, func(context.Context) error { return sc.buildAndStart(ctx, options) }, nil)
	})

	limit := sc.drill.limit(func(control *scenario) time.Duration { return control.bootTook })
	for clock := startClock(); ; clock.tick(sc.awaitsServer()) {
		if isClosed(sc.started) && (sc.bootErr != nil || sc.service == nil || sc.service.Ready()) {
			sc.bootTook, sc.turnedReady = clock.passed, sc.bootErr == nil
			return abort, sc.bootErr
		}
		switch {
		case clock.passed > limit:
			sc.explainDelay(fmt.Sprintf("the service was not ready within %v", limit))
		case len(sc.retried()) > 0:
			sc.explainDelay("the service keeps retrying before it turns ready")
		case clock.crossed(shortLimit) && sc.waitsInVain():
			sc.explainDelay("the service does not turn ready")
		default:
			continue
		}
		return abort, nil
	}
}

type serviceParams struct {
	fx.In
	Service *lifecycle.Service `optional:"true"` // It is optional so that the error is ours.
}

func (sc *scenario) buildAndStart(ctx context.Context, options fx.Option) error {
	sc.application = fx.New(options,
		fx.Provide(func() (watch.Decorator, testhooks.TestHooks) { return sc.injector, sc.injector }),
		fx.WithLogger(func() fxevent.Logger { return &sc.build }),
		fx.Invoke(func(p serviceParams) { sc.service = p.Service }),
	)
	if err := errors.Join(sc.application.Err(), ctx.Err()); err != nil {
		return err
	}
	close(sc.built)
	timeout := sc.application.StartTimeout()
	if sc.isControl() {
		timeout += min(headroom, maxDuration-timeout) // It may wait for servers that are not there.
	}
	// Services go on using an OnStart context, so it ends with the scenario.
	start, cancel := context.WithTimeout(ctx, timeout)
	context.AfterFunc(ctx, cancel)
	return sc.application.Start(start)
}

// awaitsServer reports whether the boot may be waiting for a real server, which
// has a deadline of its own and is no fault of the service.
func (sc *scenario) awaitsServer() bool {
	return !isClosed(sc.started) && sc.hook.Load() == nil && sc.trying.Load() > 0
}

// waitsInVain reports whether there is no need to sit out the limit: the boot is
// in a step that has done so before, or in a long Wait for what cannot come.
func (sc *scenario) waitsInVain() bool {
	tolerated := cmp.Or(sc.within, slack) / 2
	for _, w := range sc.waitsUnderWay() {
		dep := sc.registry.Load().Find(w.name)
		hopeless := sc.heldBack(dep) || !isClosed(sc.built) && !dep.Eager && dep.State() == watch.Connecting
		if w.booting && hopeless && w.limit > tolerated {
			return true
		}
	}
	if sc.fault == Dying {
		return false // Nothing is missing yet, so this is only a slow boot.
	}
	return sc.drill.knownBlocking[sc.blockingKey(sc.currentStep())]
}

// blockingKey is a step's key in knownBlocking. It has the faulted dependencies
// in it, since a step may be slow without waiting for them.
func (sc *scenario) blockingKey(s step) string { return strings.Join(sc.faulted, ",") + " " + s.id }

func (sc *scenario) waitsUnderWay() (waits []*wait) {
	sc.locked(func() {
		for w := range sc.waits {
			waits = append(waits, w)
		}
	})
	return waits
}

// awaitStates waits until each fault is injected and the other dependencies are
// Up, so that a scenario goes the same way each time.
func (sc *scenario) awaitStates() bool {
	settled := func(dep *watch.Dependency) (injected bool) {
		switch state := dep.State(); {
		case state == watch.Off || slices.ContainsFunc(dep.Before(), sc.heldBack):
			return true
		case !sc.missesAtBoot(dep.Name):
			return state == watch.Up
		case sc.fault != Hanging:
			return state == watch.Down
		}
		sc.locked(func() { injected = sc.injected[dep.Name] })
		return injected
	}
	for clock := startClock(); ; clock.tick(sc.trying.Load() > 0) {
		unsettled := namesOf(sc.dependencies(), func(dep *watch.Dependency) bool { return !settled(dep) })
		if len(unsettled) == 0 {
			return true
		}
		if clock.passed > controlLimit {
			sc.failf("%s did not come up within %v, or meet its fault: leave drill.Break and Registry.Switch to a Check", sc.describe(unsettled), controlLimit)
			return false
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
