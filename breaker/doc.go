// Package breaker guards calls to one dependency with a deadline, a cap on
// concurrent calls and a circuit, so that a sick dependency costs its callers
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
// A breaker has no goroutine or timer of its own and needs no closing. An open
// circuit turns half-open when it is next used or asked for its state.
//
// # How a call counts
//
// Many clients return errors that do not wrap the context's, so a call is
// judged by its context before its error. The first line that applies decides:
//
//   - It panicked or called [runtime.Goexit]: a failure. The panic goes on.
//   - It returned the refusal of a breaker or of a dependency's handle: neither way.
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
