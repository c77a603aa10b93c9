// Package breaker guards calls to one dependency with a deadline, load
// shedding and a circuit, so that a sick dependency costs its callers
// a quick error instead of their goroutines. It never retries a call.
//
// # The circuit
//
//	closed    ──▶ open       Failures in a row, or FailureRatio of recent calls
//	open      ──▶ half-open  OpenFor has passed
//	half-open ──▶ closed     the trial call succeeds
//	half-open ──▶ open       the trial call fails
//
// A closed circuit lets calls through, an open one refuses them, and a
// half-open one lets through one trial call at a time. A trial that counts
// neither way makes room for the next as it ends; one that does not end makes
// room after OpenFor. The result of a call that began before a change of state
// is returned to its caller and not counted.
//
// A breaker has no goroutine of its own and needs no closing. An open circuit
// turns half-open when it is next used or asked for its state.
//
// # Overload
//
// A dependency that gets more calls than it can serve queues them until they all
// time out. So a breaker refuses, with [ErrFull], a call that could not finish before
// its deadline: one that finds more calls running than the dependency answers in
// that time. If callers hang up sooner, that is the time.
//
// It refuses nothing until it has seen a queue. Either the calls and their latency
// have both doubled while no more were answered, or calls are being lost while others
// are answered at the last moment. From then on it leaves a fifth of the time to spare,
// until it has refused nothing for 5s. It also stops if refusing neither makes calls quicker
// nor gets more of them answered, as with a server that is only slow. Five calls may
// always run, and streams take no part.
//
// Calls that hang for good are bounded too. Beyond about 500 that have outlived their
// deadline by a second, or have run for a minute without one, all others are refused.
//
// # How a call counts
//
// Many clients return errors that do not wrap the context's, so a call is
// judged by its context before its error. The first line that applies decides:
//
//   - It panicked or called [runtime.Goexit]: a failure. The panic goes on.
//   - It returned the refusal of a breaker or of a dependency's handle: neither way.
//   - It was lost in a queue that is moving or being shed, or while this process was
//     paused for over a quarter of its time: neither way.
//   - Its caller cancelled it: neither way. But if Do had waited 250ms or more, it
//     counts towards FailureRatio for as long as no call succeeds. So callers who
//     hang up on a hung server open the circuit.
//   - It returned nil, however late: a success.
//   - It ran into Timeout: a failure.
//   - It ran into its caller's deadline: a failure if it ran for 100ms or more
//     (or for Timeout, if that is less), else neither way. So a dependency that
//     never answers opens the circuit, and a few impatient callers do not.
//   - Benign accepts its error: a success.
//   - Any other error: a failure.
//
// A call that is refused, or whose context is done beforehand, is not made and
// counts neither way. A call under the context of a running call of the same breaker
// is part of that one: it takes no slot, is never refused, and is not counted.
package breaker
