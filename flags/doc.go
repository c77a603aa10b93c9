// Package flags keeps OpenFeature call sites on production values while the
// flag service is unreachable.
//
// A plain OpenFeature client falls back to the default at the call site, which
// is often the value from before the rollout. [Module] puts a [Provider] in
// front of the real one, and an evaluation gets the first of these that applies:
//
//  1. A static pin. The real provider is not asked.
//  2. The real provider's answer, if it comes in time. It is passed the call site's
//     default, never the pin, so disabling a flag still works as a kill switch.
//     FLAG_NOT_FOUND is an answer if the service is seen to serve other flags, and
//     so is the refusal of a type or a context. Other errors are not.
//  3. This process's last answer for that key and type: the one that held for
//     everybody; else this same context's; else the one on which the last 100 have
//     agreed, from 20 or more contexts.
//  4. The pin.
//  5. The call site's default, with the error.
//
// Cases 1, 3 and 4 carry no error, since the SDK would discard the value. Their
// FlagMetadata holds "readyfx.source" ("static", "last" or "pin") and, in cases
// 3 and 4, "readyfx.cause". Objects are copied for each caller.
//
// Pins come from a file that is committed and embedded:
//
//	{"version": 1, "flags": {
//	  "use-grpc":   {"value": true},
//	  "batch-size": {"value": 200, "static": true, "reason": "on the checkpoint path"}
//	}}
//
// The real provider is the optional dependency "flags". It connects in the
// background from fx.New on, and never holds up readiness. Evaluations wait for its
// first attempt, until a second after that began. Once it has been ready it is
// asked even while its status is Down, because its cache is fresher than a pin.
// It is not asked while it is Off.
package flags
