package drill

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/readyfx/readyfx/internal/redact"
)

const (
	// rollbackLimit is for a boot that was given up to unwind. One that is blocked
	// for good is left behind.
	rollbackLimit = 200 * time.Millisecond
	// leftoverLimit is for clients and goroutines that are on their way out.
	leftoverLimit = 2 * time.Second
	// lastingAfter is how long a goroutine outlives the control before it counts as
	// one that lasts, and is excused in the other scenarios.
	lastingAfter = 200 * time.Millisecond
	// repeatedStopLimit is for a stop that has failed without the same dependency before.
	repeatedStopLimit = time.Second
	// leftoverEvery spaces the goroutine profiles, which stop the world.
	leftoverEvery = 10 * time.Millisecond
)

// finish stops the application, however far it has come, and looks at what is left.
func (sc *scenario) finish(abort func()) {
	if !isClosed(sc.started) {
		abort()
		sc.closeRegistry() // This ends each Wait.
		until(rollbackLimit, func() bool { return isClosed(sc.started) })
	}
	if isClosed(sc.started) && sc.bootErr == nil {
		sc.stop()
	}
	abort()
	close(sc.over)
	if !sc.failed() {
		sc.wantNothingLeft()
	}
	sc.closeRegistry() // A constructor that panicked leaves it open.
}

func (sc *scenario) closeRegistry() {
	if registry := sc.registry.Load(); registry != nil {
		_ = registry.Close(context.Background(), time.Now().Add(leftoverLimit), true) // The scenario has failed already, if anything is open.
	}
}

func (sc *scenario) stop() {
	select {
	case signal := <-sc.application.Wait():
		sc.failf("the service shut itself down (%v, exit code %d), as every replica would: keep it running, and let its handles refuse calls", signal, signal.ExitCode)
	default:
	}
	// A stop keeps up to a third of its timeout for the steps after a hook.
	limit := sc.drill.limit(func(control *scenario) time.Duration { return control.stopTook })
	key := sc.blockingKey(step{id: "stop"})
	if sc.drill.knownBlocking[key] {
		limit = min(limit, repeatedStopLimit+slowdown*sc.drill.control.stopTook)
	}
	ctx, cancel := context.WithTimeout(context.Background(), min(sc.application.StopTimeout(), limit+min(limit/2, maxDuration-limit)))
	defer cancel()
	began := time.Now()
	err := sc.application.Stop(ctx)
	sc.stopTook = time.Since(began)
	if err == nil {
		return
	}
	remedy := "If the stop is only slow, raise drill.Within."
	if !sc.isControl() {
		remedy = remedyStop + " " + remedy
		sc.drill.knownBlocking[key] = true
	}
	sc.failf("the service did not stop cleanly%s: %v\n%s", sc.afterAsking(), redact.Error(err), remedy)
}

func (sc *scenario) wantNothingLeft() {
	var left []string
	if sc.isControl() {
		until(lastingAfter, func() bool {
			sc.leftRunning()
			return len(sc.lasting) == 0
		})
	}
	until(leftoverLimit, func() bool {
		if left = append(sc.openClients(), sc.leftRunning()...); len(left) > 0 {
			time.Sleep(leftoverEvery)
		}
		return len(left) == 0
	})
	for _, dep := range sc.dependencies() {
		sc.locked(func() {
			if err := sc.closeErrs[dep.Name]; err != nil {
				sc.failf("%v did not close cleanly: %v", dep.Spec, err)
			}
		})
	}
	event := "the stop"
	if sc.bootErr != nil {
		event = "the failed start"
	}
	for _, what := range left {
		sc.failf("%s left %s", event, what)
	}
}

func (sc *scenario) openClients() (left []string) {
	for _, dep := range sc.dependencies() {
		sc.locked(func() {
			if sc.unclosed[dep.Name] > 0 {
				left = append(left, fmt.Sprintf("a client of %v open: make its driver's Close return when its context ends", dep.Spec))
			}
		})
	}
	return left
}

// leftRunning finds the listeners that are still served, and the service's own
// goroutines. The control shows which of those last as long as the process.
func (sc *scenario) leftRunning() (left []string) {
	const remedy = "start it in an OnStart hook, and end it in that hook's OnStop"
	sc.lasting = map[string]bool{}
	for _, s := range sc.stacks() {
		own := s.own()
		switch {
		case s.accepts() && len(own) > 0:
			left = append(left, fmt.Sprintf("a listener open, served by %s: %s", placeOf(own.outermost()), remedy))
		case s.accepts():
			left = append(left, fmt.Sprintf("a listener open, served by %s: %s", placeOf(s.outermost()), remedy))
		case len(own) == 0:
		case sc.isControl():
			sc.lasting[own.outermost().Function] = true
		case !sc.drill.control.lasting[own.outermost().Function]:
			left = append(left, fmt.Sprintf("a goroutine running in %s, unlike a run with no fault: %s", placeOf(own.outermost()), remedy))
		}
	}
	slices.Sort(left)
	return slices.Compact(left)
}
