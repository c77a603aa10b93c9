// Package flipt reads Flipt's features files and the output of `flipt export`: a
// flags array whose entries have a key, a name and enabled. A file of several
// namespaces needs one chosen. The API's flag listing is refused, since it leaves
// the rules out.
//
//   - A boolean flag serves the value of its first matching rollout, and else
//     enabled itself: enabled: false does not stop rollouts. Thresholds share one
//     hash, so they overlap rather than add.
//   - A variant flag splits by the distributions of its first matching rule, and
//     else serves the variant marked default. Without one, or when the flag is
//     disabled, the caller's default comes back. A matching rule without
//     distributions serves the default variant, or else an empty key.
//   - Distributions that do not add up to 100 are scaled since Flipt 2.9, and an
//     import into Flipt 1 orders rules by rank. Unless the file's version is 1.6 or
//     later, the majority is unknown where either makes a difference.
//   - A segment without constraints matches everybody. One that may match most
//     users leaves the majority unknown.
//   - String, int and float calls get the variant's key, and object calls its
//     attachment. A boolean call on a variant flag, or any other call on a boolean
//     flag, is a type mismatch.
//   - A reference to an unknown segment or variant is an error, as it is in Flipt.
//
// Calls are taken to carry a targeting key. Without one, the provider hands back
// the caller's default.
package flipt
