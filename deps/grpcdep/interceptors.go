package grpcdep

import (
	"context"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/admission"
)

// UnaryInterceptor makes each call through b, under its timeout. NotFound and other answers about
// the request count as successes. A refused call has the code Unavailable, and matches
// [breaker.ErrOpen] or [breaker.ErrFull]. The checks of [Driver] and [Provided] go around b.
// The interceptor is safe for concurrent use.
func UnaryInterceptor(b *breaker.Breaker) grpc.UnaryClientInterceptor { return through(b).unary }

// StreamInterceptor is [UnaryInterceptor] for streams, except that b's timeout does not apply.
// A stream holds one of b's places until it is read to its end, its context ends or the channel
// closes. One that reaches its deadline is a failure only if the server never sent a header or a
// message. The interceptor is safe for concurrent use.
func StreamInterceptor(b *breaker.Breaker) grpc.StreamClientInterceptor { return through(b).stream }

func through(b *breaker.Breaker) *interceptor {
	return &interceptor{admitter: (*admission.Gate)(b), ownBreaker: true}
}

// An interceptor admits a channel's calls, reports them to its dependency, or does both. Its fields
// are set before the channel is handed to anybody.
type interceptor struct {
	admitter   admission.Admitter // It is nil if calls are only watched.
	ownBreaker bool               // The admitter is the user's breaker, and not the dependency.
	calls      *deps.Calls        // It is nil if they are not watched.
	replies    atomic.Uint64
}

// options must follow the user's, whose interceptors then see refused calls too.
func (i *interceptor) options() []grpc.DialOption {
	return []grpc.DialOption{grpc.WithChainUnaryInterceptor(i.unary), grpc.WithChainStreamInterceptor(i.stream)}
}

// replyCount returns how often the server has replied to the service, or 0 for a nil interceptor.
func (i *interceptor) replyCount() uint64 {
	if i == nil {
		return 0
	}
	return i.replies.Load()
}

func (i *interceptor) unary(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	if ctx.Value(checkKey{}) != nil {
		return invoke(ctx, method, req, reply, conn, opts...)
	}
	var call *admission.Call
	if i.admitter != nil {
		var err error
		if call, err = i.admitter.Begin(ctx, admission.Scoped); err != nil {
			return i.refuse(ctx, conn, err, opts, func(ctx context.Context, opts []grpc.CallOption) {
				_ = invoke(ctx, method, req, reply, conn, opts...)
			})
		}
		defer call.Close()
		ctx = call
	}
	began := call.Began()
	err := invoke(ctx, method, req, reply, conn, opts...)
	i.end(ctx, call, began, err)
	return err
}

// end counts the result of a call, which is nil if nothing admitted it.
func (i *interceptor) end(ctx context.Context, call *admission.Call, began time.Time, err error) {
	result := judge(err)
	// The gate decides on a caller who has hung up, by how long it had waited, and on an error that a
	// later interceptor has made, by the breaker's Benign.
	if result == unknown {
		if s, ok := status.FromError(err); !ok || s.Code() == codes.Canceled && ctx.Err() != nil {
			result = faulty
		}
	}
	switch {
	case result == replied:
		i.noteReply(ctx, began, err)
		if call != nil {
			call.End(nil)
		}
	case result == unknown:
		if call != nil {
			call.EndAs(admission.Discounted, err)
		}
	case call != nil && !call.IsNested():
		call.End(err)
	case i.calls != nil:
		i.calls.Record(ctx, began, err)
	}
}

func (i *interceptor) noteReply(ctx context.Context, began time.Time, err error) {
	if i.calls != nil {
		i.replies.Add(1)
		i.calls.Record(ctx, began, denial(err))
	}
}
