package status

import "context"

// Observer shows the vitals from the first moment of the start, which an Eager
// dependency brings into fx.New, to the last moment of the stop. fx hooks cannot
// do that: they start after the critical dependencies, and stop before them.
// A module provides it in the value group "readyfx.observers".
type Observer struct {
	// Open must not block. Its error fails the start.
	Open func() error
	// Close is called if Open succeeded, and must return when its context ends.
	Close func(context.Context)
}
