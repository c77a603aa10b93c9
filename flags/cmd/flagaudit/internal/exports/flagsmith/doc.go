// Package flagsmith reads Flagsmith's environment document, in any number of
// pages, and the array that its flags endpoint returns. The array hides all
// targeting, so prefer the document. Its api_key and identifiers are never copied out.
//
//   - An enabled flag serves its stored value, and a disabled one hands back the
//     caller's default.
//   - A multivariate flag splits by percentage_allocation. The remainder, and calls
//     without a targeting key, get the stored value.
//   - Overrides for identities and segments make a flag vary, and the majority gets
//     the environment's own state. But a segment that is only a percentage split
//     counts for its share, by priority, and one that may match most users
//     leaves the majority unknown.
//   - A boolean call needs a stored boolean, and an int call a number. Float and
//     object calls need a string to parse. Anything else, an enabled flag without
//     a value too, is a type mismatch, and gets the caller's default.
//   - With --flagsmith-enabled, as under the provider's WithUsingBooleanConfigValue,
//     a boolean call gets enabled itself. If the project hides disabled flags, those
//     still hand back the caller's default.
package flagsmith
