// Package flags keeps OpenFeature call sites on production values while the
// flag service is unreachable.
//
// A plain OpenFeature client falls back to the default at the call site, which
// is often the value from before the rollout. [Module] puts a [Provider] in
// front of the real one, and an evaluation gets the first of these that applies:
//
//  1. A static pin. The real provider is not asked.
//  2. The real provider's answer, if it comes in time and with no error. It is
//     passed the call site's default, never the pin, so disabling a flag still
//     works as a kill switch.
//  3. This process's last answer for that key and type, if it was the same for
//     every user (reason STATIC or DISABLED). A DISABLED answer equal to the
//     passed default stands for each caller's own default. A CACHED answer
//     changes nothing; any other success, or FLAG_NOT_FOUND, forgets it.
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
// background and never holds up start or readiness. Once it has been ready it is
// asked even while its status is Down, because its cache is fresher than a pin.
// It is not asked while it is Off.
package flags
