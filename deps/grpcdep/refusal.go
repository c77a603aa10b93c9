package grpcdep

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"
)

// longestRefusal bounds a refused call's way past the stats handlers. It takes that long only on a
// channel that is still connecting, or has a retry policy and no connection.
const longestRefusal = 10 * time.Millisecond

// refuse returns the error for a call that was not admitted, with the status that callers expect.
//
// Stats handlers lie beneath every interceptor. To show them a refusal by the dependency, the call
// is begun with credentials that fail, which ends it before anything is sent.
func (i *interceptor) refuse(ctx context.Context, conn *grpc.ClientConn, cause error, opts []grpc.CallOption, begin func(context.Context, []grpc.CallOption)) error {
	err := error(&refusedError{cause})
	if errors.Is(cause, context.Canceled) || errors.Is(cause, context.DeadlineExceeded) {
		return status.FromContextError(cause).Err()
	}
	// A call would make an idle channel connect, though the dependency may be Off.
	if i.ownBreaker || !mayHaveStatsHandler(conn) || conn.GetState() == connectivity.Idle {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, longestRefusal)
	defer cancel()
	begin(ctx, append(slices.Clip(opts), grpc.WaitForReady(false), grpc.PerRPCCredentials(failingCredentials{err, cancel})))
	return err
}

type refusedError struct{ cause error }

func (e *refusedError) Error() string { return e.GRPCStatus().String() }
func (e *refusedError) Unwrap() error { return e.cause }

func (e *refusedError) GRPCStatus() *status.Status {
	return status.New(codes.Unavailable, e.cause.Error())
}

type failingCredentials struct {
	err    error
	cancel context.CancelFunc // It keeps a retry policy from trying again.
}

func (failingCredentials) RequireTransportSecurity() bool { return false }

func (c failingCredentials) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	c.cancel()
	return nil, c.err
}
