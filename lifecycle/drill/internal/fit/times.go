package fit

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/readyfx/readyfx/internal/testhooks"
	"github.com/readyfx/readyfx/lifecycle/drill/internal/kube"
)

// The rules reckon in seconds, since the product of two of a probe's fields can overflow a Duration.

// checkStart finds a probe that would kill a start which is within its timeouts.
func (c *checker) checkStart(startup, liveness passes) {
	switch first, then := c.container.Startup, c.container.Liveness; {
	case startup == afterStart:
		c.checkOutlastsStart(first, first.InitialDelay, "")
	case startup == atOnce && isHasty(first):
		c.failHasty(first)
	case first == nil && liveness == atOnce && isHasty(then):
		c.failHasty(then)
	case liveness != afterStart:
	case first == nil:
		c.checkOutlastsStart(then, then.InitialDelay, ", or add a startupProbe that covers it")
	case startup == atOnce:
		c.checkOutlastsStart(then, max(first.InitialDelay, then.InitialDelay), ", or have the startupProbe ask the same as this one")
	}
}

// isHasty reports whether the probe leaves the process no time at all to open its port.
func isHasty(p *kube.Probe) bool { return p.InitialDelay == 0 && p.FailureThreshold == 1 }

func (c *checker) failHasty(p *kube.Probe) {
	c.failf(p.At, "%s can kill the container before it listens, since it may ask at once and allows no failure: raise failureThreshold, to cover your constructors", p.Field)
}

// checkOutlastsStart counts one period less than there are failures, since the
// kubelet may first ask as soon as the delay is over.
func (c *checker) checkOutlastsStart(p *kube.Probe, delay time.Duration, otherRemedy string) {
	needs := c.app.StartTimeout.Seconds() + c.app.EagerWait.Seconds()
	kills := delay.Seconds() + p.Period.Seconds()*float64(p.FailureThreshold-1)
	if kills >= needs {
		return
	}
	budget := fmt.Sprintf("fx.StartTimeout of %v", c.app.StartTimeout)
	if c.app.EagerWait > 0 {
		budget += fmt.Sprintf(" and %v for Eager dependencies", c.app.EagerWait)
	}
	c.failf(p.At, "%s may fail until the start is over, and can kill the container after %.0fs, but the start has the %s: raise failureThreshold to %.0f%s",
		p.Field, kills, budget, math.Ceil((needs-delay.Seconds())/p.Period.Seconds())+1, otherRemedy)
}

// checkWithoutReadiness finds a pod that takes traffic before its start is over, since
// neither its startup probe nor a gate holds it back.
func (c *checker) checkWithoutReadiness(startup passes) {
	app, container := c.app, c.container
	takesTraffic, target := app.Serves || app.Wraps, app.ReadyPath
	if !takesTraffic && slices.Contains(app.Attached, testhooks.HealthServer) {
		takesTraffic, target = true, "for the gRPC service "+readinessService
	}
	switch {
	case takesTraffic && !container.HasReadinessGates && (container.Startup == nil || startup == atOnce):
		c.failf(container.At, "%v has no readinessProbe, so it gets traffic during its start, and a rollout replaces replicas with one that cannot start: "+
			"give the container one that asks %s", container, target)
	case takesTraffic || len(app.Attached) > 0 || app.Addrs[testhooks.ProbePort] != "":
		c.notef(container.At, "%v has no readinessProbe, so Kubernetes does not see when it is unready", container)
	}
}

// checkDrain finds a readiness probe that acts only when the service has stopped serving.
func (c *checker) checkDrain() {
	p, app := c.container.Readiness, c.app
	hasRoutes := app.Serves || app.Wraps || len(app.Attached) > 0
	if app.DrainDelay == 0 && (!hasRoutes || c.container.PreStop != nil) {
		return // It takes no traffic, or leaves the delay to the hook.
	}
	acts := p.Period.Seconds() * float64(p.FailureThreshold)
	if acts <= app.FittedDelay.Seconds() {
		return
	}
	delay := app.DrainDelay.String()
	if app.FittedDelay < app.DrainDelay {
		delay += fmt.Sprintf(", which fx.StopTimeout cuts to %v", app.FittedDelay)
	}
	var forWorker string
	if !hasRoutes {
		forWorker = "; if the service takes no traffic, set DrainDelay to -1"
	}
	c.failf(p.At, "%s takes up to %.0fs to act (periodSeconds %.0f, failureThreshold %d), but DrainDelay is %s, so a container that stops in its pod loses requests: "+
		"lower those two, or raise lifecycle.Config.DrainDelay to %.0fs, with fx.StopTimeout above it%s", p.Field, acts, p.Period.Seconds(), p.FailureThreshold, delay, acts, forWorker)
}

// checkGrace finds a SIGKILL that would come before the stop is over. A probe's own
// grace period applies when that probe has failed.
func (c *checker) checkGrace() {
	needs, budget := c.app.StopTimeout.Seconds(), fmt.Sprintf("the fx.StopTimeout of %v", c.app.StopTimeout)
	if hook := c.container.PreStop; hook != nil && hook.Sleep > 0 {
		needs, budget = needs+hook.Sleep.Seconds(), fmt.Sprintf("%s plus the preStop sleep of %v", budget, hook.Sleep)
	}
	check := func(grace kube.Grace, whose string) {
		if grace.IsDefault {
			whose = "the default"
		}
		if grace.Period.Seconds() < needs {
			c.failf(grace.At, "%s terminationGracePeriodSeconds of %.0f is below %s, so SIGKILL can cut the stop short: set it to %.0f or more",
				whose, grace.Period.Seconds(), budget, math.Ceil(needs))
		}
	}
	check(c.container.Grace, "the pod's")
	for _, p := range []*kube.Probe{c.container.Startup, c.container.Liveness} {
		if p != nil && p.Grace != nil {
			check(*p.Grace, "the "+p.Field+"'s")
		}
	}
}
