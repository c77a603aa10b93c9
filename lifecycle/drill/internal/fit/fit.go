// Package fit holds the rules by which a container's settings fit an application.
// A rule reports only what is sure to be wrong, and notes what it cannot know.
package fit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/readyfx/readyfx/internal/testhooks"
	"github.com/readyfx/readyfx/lifecycle/drill/internal/kube"
)

// App is what building an application has shown.
type App struct {
	testhooks.Service
	// Addrs has the library's listeners that are configured.
	Addrs                     map[testhooks.Port]string
	StartTimeout, StopTimeout time.Duration
	// EagerWait is how long fx.New may wait for Eager dependencies.
	EagerWait time.Duration
	// Serves is set if the application has a lifecycle.Serve.
	Serves bool
	// UsesService is set if the application has asked for the *lifecycle.Service.
	UsesService bool
	// Partial is set if the build ended early, and so may have missed servers and hooks.
	Partial bool
}

// A Finding is a sentence about one line.
type Finding struct {
	At   kube.Position
	Text string
}

func (f Finding) String() string { return fmt.Sprintf("%v: %s", f.At, f.Text) }

// Check returns the settings that do not fit, each with its remedy, and notes on
// those that could not be judged. Both are in the order of their lines.
func Check(app App, container *kube.Container) (findings, notes []Finding) {
	c := &checker{app: app, container: container}
	c.checkGuess()
	startup := c.checkProbe(container.Startup)
	c.checkStart(startup, c.checkProbe(container.Liveness))
	if container.Readiness == nil {
		c.checkWithoutReadiness(startup)
	} else if c.checkProbe(container.Readiness) != never {
		c.checkDrain()
	}
	c.checkGrace()
	byLine := func(a, b Finding) int { return cmp.Compare(a.At.Line, b.At.Line) }
	slices.SortStableFunc(c.findings, byLine)
	slices.SortStableFunc(c.notes, byLine)
	return c.findings, c.notes
}

type checker struct {
	app             App
	container       *kube.Container
	findings, notes []Finding
}

// checkGuess finds a sidecar that was taken for the service, because the service itself has no probes.
func (c *checker) checkGuess() {
	asksService := func(p *kube.Probe) bool {
		return p != nil && (p.Action == kube.GRPC || c.isProbePath(p.Target) || p.Port != 0 && p.Port == c.probePort())
	}
	if it := c.container; it.Guessed && !slices.ContainsFunc([]*kube.Probe{it.Startup, it.Liveness, it.Readiness}, asksService) {
		c.failf(it.At, "%v is the only one in its pod with probes, but none asks the service's port or paths, so it may be a sidecar: "+
			"give drill.Container the name of the service's container", it)
	}
}

func (c *checker) failf(at kube.Position, format string, args ...any) {
	c.findings = append(c.findings, Finding{at, fmt.Sprintf(format, args...)})
}

func (c *checker) notef(at kube.Position, format string, args ...any) {
	c.notes = append(c.notes, Finding{at, fmt.Sprintf(format, args...)})
}
