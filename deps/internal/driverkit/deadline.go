package driverkit

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/readyfx/readyfx/internal/errs"
)

// fallbackBudget stands in for a missing deadline. It is the default of deps.AttemptTimeout.
const fallbackBudget = 3 * time.Second

// Remaining returns the time until ctx's deadline, or 3s if it has none. It is always positive,
// because client libraries take zero and less for no limit.
func Remaining(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return max(time.Until(deadline), time.Nanosecond)
	}
	return fallbackBudget
}

// Share returns a context that ends after the given fraction of ctx's [Remaining] time.
func Share(ctx context.Context, fraction float64) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, time.Duration(float64(Remaining(ctx))*fraction))
}

// ForCheck returns the context for a whole check, which ends a little before ctx does. An error
// that comes after the deadline may be lost, and the server's name with it.
func ForCheck(ctx context.Context) (context.Context, context.CancelFunc) {
	return Share(ctx, 7.0/8)
}

// IsTimeout reports whether err is an expired context or socket deadline.
func IsTimeout(err error) bool {
	netErr, ok := errs.As[net.Error](err)
	return ok && netErr.Timeout() || errors.Is(err, context.DeadlineExceeded)
}

// ForClose returns the context for a flush, which ends in time to close the client and to report a
// loss before ctx does.
func ForClose(ctx context.Context) (context.Context, context.CancelFunc) {
	left := Remaining(ctx)
	return context.WithTimeout(ctx, left-min(left/4, 500*time.Millisecond))
}

// Sleep reports whether it has lasted its whole time, or else ctx has ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// AwaitUnused waits for a pool's count of connections in use to reach zero, or for ctx to end, and
// returns the last count. It polls, because pools have no signal for it.
func AwaitUnused(ctx context.Context, inUse func() int) int {
	for {
		if n := inUse(); n <= 0 || ctx.Err() != nil {
			return max(n, 0)
		}
		Sleep(ctx, 10*time.Millisecond)
	}
}
