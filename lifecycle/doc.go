// Package lifecycle starts a service in order, answers its probes, and drains it
// before it stops.
//
//	fx.New(
//		lifecycle.Module(lifecycle.Config{Addr: ":8080"}), // with /livez and /readyz
//		fx.Provide(newRouter),
//		lifecycle.Serve[*http.ServeMux](),
//	).Run()
//
// With [Module] among the options of fx.New, an application goes through three
// phases:
//
//	Starting  listen, wait for critical dependencies, run OnStart hooks
//	Serving   ready, unless held or a FailsReadiness dependency is Down
//	Draining  fail readiness, wait DrainDelay, finish requests and consumers,
//	          run OnStop hooks, close dependencies
//
// Probes answer from memory, on the port that serves traffic. Liveness never
// reads a dependency, and readiness only one that is declared to fail it: a
// shared outage hits every replica at once, and a restart cannot repair it.
//
// fx.StartTimeout and fx.StopTimeout bound all of this. The module gives up
// shortly before they do, so that the error names the dependency or hook at
// fault and the clean-up still runs.
//
// SIGTERM or SIGINT during the start ends it, with clean-up. After the start,
// signals are main's, as with plain fx, and a second Ctrl-C cuts DrainDelay short.
//
// Ask the graph for the *[Service] to add a server of your own, hold readiness
// for a warm-up, or tie liveness to a loop. The packages below this one add a
// status page and Prometheus metrics (admin), OpenTelemetry metrics
// (otelmetrics), the gRPC health service (grpchealth), and tests under faults (drill).
package lifecycle
