// Package driverkit holds what the drivers share: options, deadlines and per-client state.
package driverkit

// Apply runs a user's options on target, in order. A nil option is skipped.
func Apply[T any](target *T, opts []func(*T)) {
	for _, opt := range opts {
		if opt != nil {
			opt(target)
		}
	}
}
