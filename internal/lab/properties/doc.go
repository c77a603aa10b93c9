// Package properties plays generated applications through generated schedules,
// on the clock of testing/synctest, and holds the library to its promises.
//
// An application has up to five dependencies, from every kind of source and with
// any options, and hooks of its own. A schedule has up to 52 steps, from fx.New to
// after the stop: faults, switches, calls, consumers, requests, holds, heartbeats, a
// log that blocks, stops and cancelled contexts. A fault makes a driver, a Close, a
// hook or a consumer refuse, panic, hang or be slow, or report Misconfigured.
//
// # What is asserted
//
//   - No optional dependency delays or fails the start. A call waits only for a
//     first attempt, and for a second at most.
//   - Critical ones start side by side, or in the order of After. One that misses its
//     timeout fails the start by name. The service first turns ready only while all are Up.
//   - Probes answer at once. Liveness reads only heartbeats. After the start, readiness
//     reads only the drain, holds and FailsReadiness.
//   - Until 1.4s before the stop timeout, no request, message, call, hook or flush is cut
//     short or overtaken by a later step. A flush that fails is named in the error.
//   - A consumer's intake ends at the drain, at Off or for a new client, and for nothing else.
//   - A blocked log delays the end of the stop by a second, and anything else by 200ms once.
//   - Dependencies and circuits make only legal transitions, and follow their servers.
//   - Each client is closed exactly once, and is never used afterwards. Each hook that
//     started is stopped once, in reverse order. No goroutine is left.
//   - Causes show in the log, the status and the metrics, and secrets nowhere.
//   - A flag gets the provider's answer, else the last one, else the pin.
//
// # Runs
//
// An ordinary run plays 100 schedules, and one with -tags long plays 2,000. A run of
// that many also fails if the generators miss a state in reach_test.go. Any run fails
// if -timeout leaves no room for all its schedules.
//
// The seed fixes the applications and schedules. The order of goroutines and
// the library's jitter still vary, so the first failure is logged in full.
//
// Signals and sockets cannot enter a synctest bubble, so Stop and cancelled contexts
// stand in for signals, and requests go through Service.Wrap. Package lifecycle tests
// the real ones. The flag schedules, a tenth as many, run on the real clock.
package properties
