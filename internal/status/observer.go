package status

import "context"

// An Observer shows the service's status from the first moment of the start to the
// last moment of the stop. With an Eager dependency the start begins inside fx.New.
// fx hooks cannot cover that span, because they start after the critical
// dependencies and stop before them.
// A module provides it in the value group "readyfx.observers".
type Observer struct {
	// Open must not block. Its error fails the start.
	Open func() error
	// Close is called if Open succeeded, and must return when its context ends.
	Close func(context.Context)
}
