// Package conformance holds the two suites that every driver must pass, on a real client and a
// real server behind fault proxies. A driver's TestMain calls [Main].
//
// # Clean faults
//
// [Run] takes a [Setup] through refusals, freezes, restarts, wrong settings and stops, and logs
// the times to heal. Its checks are sped up, unless READYFX_LAB_PACE=default is set.
//
// # Twin tests
//
// [RunTwins] holds a driver to two promises: readyfx loses nothing that the plain client keeps,
// and its status is true. A [Scenario] runs on several twins side by side: the library's plain
// client, and readyfx in each [Form], all at their default settings. Each twin has proxies of its
// own. All get the same faults, and the same calls at the same instants.
//
// A driver describes its client in a [Library], and gets the scenarios that apply to any client.
// It may add its own:
//
//	conformance.RunTwins(t, library, conformance.Scenario[*Client]{
//		Name: "read-only server", Long: true, StaysUp: true, StaysClosed: true,
//		Script: func(tw *conformance.Twins[*Client]) {
//			server := startServer(tw.T)
//			tw.Start(server.Addr())
//			tw.Send(conformance.Traffic[*Client]{})           // The library's Call, until the end.
//			tw.Send(conformance.Traffic[*Client]{Call: read}) // These are compared too.
//			tw.Change(server.RefuseWrites)
//			tw.WantWarning("read-only")
//		},
//	})
//
// When the script returns, the traffic ends, the proxies are restored, the calls finish and the
// twins stop. Then each twin of readyfx is judged.
//
//   - It has kept each call that the plain client has kept. A call is kept if it returned nil. With
//     [Library.Stored] it is kept if the server has it, and with [Library.Consume] if it was handled.
//   - A handle or a guarded client may refuse a call, but not before the first fault, nor after
//     the time given by [Twins.Restore] or [Twins.WantBackWithin].
//   - An optional dependency's handle may end a call at the breaker's timeout, and must not hold
//     its caller for much longer. No handle or guard owes a call that succeeded after its deadline.
//   - It was not Down while calls succeeded, nor healthy after ten seconds of calls that all failed.
//   - It stored no write twice, unless the plain client did.
//   - It stopped cleanly, left no socket open, and logged no password.
//
// A loaded machine can make any one call late, while a driver's fault repeats. So the twins that
// fail are run again, with a new plain client, and the test fails if one of them fails each time.
// With -v, every try logs what each twin kept.
//
// All scenarios run at once, as far as the machine keeps up. They share [Library.Servers], so a call
// must keep to its own [Route.ID]. To run one, name it:
// -tags long -run 'TestTwins/stall_of_4s'.
package conformance
