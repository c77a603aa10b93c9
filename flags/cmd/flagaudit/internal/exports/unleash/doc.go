// Package unleash reads Unleash's flags, as its Go client and OpenFeature
// provider evaluate them.
//
// It takes the client API's answer (/api/client/features) or a bootstrap file,
// also inside "state", and state and batch exports. Of an export it reads one
// environment, and a flag with no entry there is off. Archived flags and disabled
// strategies are left out. A name that occurs twice is an error, and so is an
// answer for another environment than the chosen one.
//
// A boolean call gets whether the flag is enabled:
//
//   - A flag that is off serves false, not the caller's default.
//   - A flag that is on serves true if it has no strategy, or to the users whom
//     any strategy matches. Without constraints, "default" matches everybody and
//     a rollout its percentage. A constraint or a list that names users targets
//     a few, so the majority gets false. The clock decides one on currentTime.
//   - Each parent must be enabled, or disabled, as the dependency asks. A parent
//     that is missing or has parents itself gives false. A dependency's variants
//     are compared with the parent's strategy variants only.
//   - The client stops with false at a strategy that names a missing segment, and
//     at a matching one that has variants but no groupId.
//
// The majority gets true only if more than half do, so a rollout of 50% counts
// as false. It is unknown on a tie between payloads, and where it
// depends on what the file does not show: how far rollouts overlap; a
// constraint that may match most users; a custom strategy; whether calls carry the
// field that a rollout sticks to (the provider reads UserId, not the targeting
// key); or a segment or parent that a batch export leaves out.
//
// Other calls get the payload of the user's variant: the matching strategy's,
// else the flag's, by relative weight. A payload is always text, empty if there
// is none. Int and float calls parse it, and do not fit the flag if no payload
// parses; an object call gets the text itself. Users for whom the flag is off or
// has no variant get the caller's default.
package unleash
