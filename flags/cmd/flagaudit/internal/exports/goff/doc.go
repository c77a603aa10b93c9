// Package goff reads GO Feature Flag's flag files, in YAML, JSON or TOML: their
// top-level keys are flags with variations and a defaultRule. It also finds them
// in a ConfigMap, and in the relay proxy's flag configuration.
//
//   - Steps of a scheduledRollout whose date has come are merged in first, oldest
//     first. Rules merge by name, and a negative percentage deletes its share.
//   - The caller's default comes back from a flag that is disabled or outside its
//     experimentation dates, and from one that the service drops when it loads:
//     mixed or null variations, no defaultRule, two rules of one name, a rule
//     without a query or with an unknown variation, percentages that add up to
//     zero, or a progressive rollout whose end percentage is below its first.
//   - The majority gets the largest share of the defaultRule, or of the first
//     targeting rule that matches everybody. The flag varies if another share, or a
//     live targeting rule, gives another value. A query that may match most users,
//     or is malformed, leaves the majority unknown.
//   - In a rule, progressiveRollout beats percentage, which beats variation.
//     Percentages are relative to their sum. A progressive rollout is read at the
//     time of the audit.
//
// Calls are taken to carry a targeting key, without which a flag with any rollout
// hands back the caller's default. So does any flag whose bucketingKey a call lacks.
package goff
