package driverkit

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/watch"
)

const (
	// writesExpectedFor is how long a refused write shows that the service wants a primary.
	writesExpectedFor = 15 * time.Second

	fixReadOnly = "point its name at the primary, or make it writable"
)

var errDemoted = errors.New("it is read-only, though the service has had or wants a writable server: " + fixReadOnly)

// Role tells a SQL server that has lost its role from a replica that is meant to be read-only.
// The zero value is ready, and safe for concurrent use.
type Role struct {
	wasWritable atomic.Bool
	refused     atomic.Pointer[time.Time]
}

// Answer takes what a check has found, and returns a Warning if the server should take writes.
func (r *Role) Answer(readOnly bool) error {
	if !readOnly {
		r.wasWritable.Store(true)
	} else if refused := r.refused.Load(); r.wasWritable.Load() || refused != nil && time.Since(*refused) < writesExpectedFor {
		return watch.Warning(errDemoted)
	}
	return nil
}

// WriteRefused takes the server's refusal of one of the service's writes, and returns its Warning.
func (r *Role) WriteRefused(err error) error {
	now := time.Now()
	r.refused.Store(&now)
	return watch.Warning(fmt.Errorf("it refuses writes as read-only: %w (%s)", err, fixReadOnly))
}

// Exhausted returns the Warning for a statement that the server had no disk or memory for.
func Exhausted(err error) error {
	return watch.Warning(fmt.Errorf("it refuses statements: %w (free or add disk or memory)", err))
}
