// Package launchdarkly reads LaunchDarkly's flags, as its Go SDK evaluates them.
//
// It takes SDK data (/sdk/latest-all), the SDK's flag files with "flags" or
// "flagValues", and the pages of the REST list
// (/api/v2/flags/PROJECT?env=ENVIRONMENT&summary=0). A key that occurs twice, a
// missing page, a summary without rules and a flag that lacks the chosen
// environment are errors. Deleted and archived flags are left out.
//
// An entry of "flagValues" serves one value. For other flags, in order:
//
//   - A flag that is off serves its off variation.
//   - So does a flag to the users for whom a prerequisite is missing, is off or
//     serves another variation. A cycle of prerequisites serves the caller's default.
//   - Targets and rules make a flag vary, unless they serve what the rest get. A
//     rule without clauses matches everybody.
//   - The fallthrough serves the majority: its variation, or the largest share of
//     its rollout. Weights are out of 100000, and the last entry gets the remainder.
//
// A variation that is not set, or out of range, serves the caller's default.
//
// The majority is unknown on a tie, and where it depends on how many users two
// prerequisites share, on a rule that may match most users, on a segment that the
// REST list leaves out, or on whether calls have what a rollout hashes. Those that
// do not have it get the rollout's first bucket.
//
// Calls are taken to have a targeting key. Without one, the OpenFeature provider
// serves the caller's default.
package launchdarkly
