package fit

import (
	"fmt"
	"math"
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
	case liveness != afterStart:
	case first == nil:
		c.checkOutlastsStart(then, then.InitialDelay, ", or add a startupProbe that covers it")
	case startup == atOnce:
		c.checkOutlastsStart(then, max(first.InitialDelay, then.InitialDelay), ", or have the startupProbe ask the same as this one")
	}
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

// checkDrain finds a readiness probe that acts only when the service has stopped serving.
func (c *checker) checkDrain() {
	p, app := c.container.Readiness, c.app
	hasRoutes := app.Serves || app.Wraps || len(app.Attached) > 0
	switch {
	case p == nil:
		if hasRoutes || app.Addrs[testhooks.ProbePort] != "" {
			c.notef(c.container.At, "%v has no readinessProbe, so a Service would send it traffic during the start", c.container)
		}
		return
	case app.DrainDelay == 0 && (!hasRoutes || c.container.PreStop != nil):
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
	c.failf(p.At, "%s takes up to %.0fs to act (periodSeconds %.0f, failureThreshold %d), but DrainDelay is %s, so a container that stops in its pod loses requests: "+
		"lower those two, or raise lifecycle.Config.DrainDelay to %.0fs, with fx.StopTimeout above it", p.Field, acts, p.Period.Seconds(), p.FailureThreshold, delay, acts)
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
