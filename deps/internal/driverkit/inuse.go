package driverkit

import (
	"context"
	"time"
)

// AwaitUnused waits for a pool's count of connections in use to reach zero, or for ctx to end, and
// returns the last count. It polls, because pools have no signal for it.
func AwaitUnused(ctx context.Context, inUse func() int) int {
	for {
		if n := inUse(); n <= 0 || ctx.Err() != nil {
			return max(n, 0)
		}
		select {
		case <-ctx.Done():
		case <-time.After(10 * time.Millisecond):
		}
	}
}
