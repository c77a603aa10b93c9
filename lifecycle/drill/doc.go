// Package drill tests that a service survives the loss of its dependencies.
//
// [Run] takes the whole application, finds its declarations, and runs a subtest
// for each dependency and [Fault]. It needs no servers:
//
//	func TestDrill(t *testing.T) {
//		drill.Run(t, func() fx.Option { return service.Module(cfg) })
//	}
//
// Without an optional dependency, the service must turn ready in time, stay live
// and ready, and stop cleanly. Without a critical one, the start must fail, name
// it and leave nothing open; if it is lost later, liveness must hold, and
// readiness too unless it is declared deps.FailsReadiness. A failure names the
// dependency, and the hook or constructor that waited for it. [Check] adds your
// own assertions, so that fallback paths run.
//
// For ordinary tests, [Stub] gives a dependency a client that is always Up, and
// [Break] and [Mend] take one Down and bring it back.
//
// [Manifest] checks the probes and the grace period in rendered Kubernetes files
// against the application.
//
// docs/testing.md in the repository has the rules and the limits.
package drill
