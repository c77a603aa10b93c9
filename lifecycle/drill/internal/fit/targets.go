package fit

import (
	"slices"

	"github.com/readyfx/readyfx/internal/testhooks"
	"github.com/readyfx/readyfx/lifecycle/drill/internal/kube"
)

// These are the names in package grpchealth, which would bring gRPC into every user's tests.
const (
	livenessService  = "liveness"
	readinessService = "readiness"
)

// wanted returns the one of the two that the probe should ask.
func (c *checker) wanted(p *kube.Probe, live, ready string) string {
	if p == c.container.Readiness {
		return ready
	}
	return live
}

func (c *checker) isProbePath(path string) bool {
	return path == c.app.LivePath || path == c.app.ReadyPath
}

// checkOwnServer checks a probe of a server that the application runs.
func (c *checker) checkOwnServer(p *kube.Probe) passes {
	switch {
	case p.Action == kube.TCPSocket && c.app.EagerWait == 0:
		return unknown // Its listener may be opened in fx.New, which waits for nothing.
	case p.Action == kube.HTTPGet && c.app.Wraps:
		return c.checkPath(p, afterStart)
	case p.Action == kube.GRPC && slices.Contains(c.app.Attached, testhooks.HealthServer):
		return c.checkHealthService(p, afterStart)
	}
	return c.checkRole(p, afterStart)
}

// checkOnAnyPort checks what does not depend on the port, for a probe whose port is unknown.
func (c *checker) checkOnAnyPort(p *kube.Probe) passes {
	hasAddr := c.app.Addrs[testhooks.ProbePort] != ""
	hasHealth := c.app.Addrs[testhooks.HealthPort] != "" || slices.Contains(c.app.Attached, testhooks.HealthServer)
	switch {
	case p.Action == kube.HTTPGet && c.app.Wraps && !hasAddr:
		return c.checkPath(p, afterStart)
	case p.Action == kube.HTTPGet && c.app.Wraps:
		return c.checkPath(p, unknown)
	case p.Action == kube.HTTPGet && (hasAddr || c.app.Serves) && !c.mayHaveOwnServer(p):
		return c.checkPath(p, atOnce)
	case p.Action == kube.GRPC && hasHealth:
		return c.checkHealthService(p, unknown)
	}
	return c.checkRole(p, unknown)
}

// checkPath checks a probe of the library's HTTP handler, which answers from then on.
func (c *checker) checkPath(p *kube.Probe, from passes) passes {
	if c.isProbePath(p.Target) {
		return c.checkRole(p, from)
	}
	c.failf(p.TargetAt, "%s asks %q, where the service answers no probe: ask %s, or set lifecycle.Config.%s",
		p.Field, p.Target, c.wanted(p, c.app.LivePath, c.app.ReadyPath), c.wanted(p, "LivePath", "ReadyPath"))
	return never
}

// checkHealthService checks a probe of package grpchealth, which answers from then on.
func (c *checker) checkHealthService(p *kube.Probe, from passes) passes {
	switch {
	case p.Target == livenessService || p.Target == readinessService:
		return c.checkRole(p, from)
	case p.Target != "":
		c.failf(p.TargetAt, "%s asks for the gRPC service %q, which grpchealth does not know: ask for %s", p.Field, p.Target, c.wanted(p, livenessService, readinessService))
	case p == c.container.Liveness:
		c.failf(p.TargetAt, "%s names no gRPC service, which means readiness, so being unready would restart the container: add service: %s", p.Field, livenessService)
	default:
		return afterStart
	}
	return never
}

// checkRole finds liveness and readiness that ask each other's question. A startup probe may ask either.
func (c *checker) checkRole(p *kube.Probe, from passes) passes {
	live, ready := c.app.LivePath, c.app.ReadyPath
	if p.Action == kube.GRPC {
		live, ready = livenessService, readinessService
	}
	switch {
	case p.Action == kube.TCPSocket:
		return from
	case p == c.container.Liveness && p.Target == ready:
		c.failf(p.TargetAt, "%s asks %q, which is for readiness, so being unready would restart the container: ask %s", p.Field, ready, live)
		return never
	case p == c.container.Readiness && p.Target == live:
		c.failf(p.TargetAt, "%s asks %q, which is for liveness, and passes during the start and the drain: ask %s", p.Field, live, ready)
		return never
	case p.Target == ready:
		return afterStart
	}
	return from
}
