package grpcdep

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/readyfx/readyfx/internal/admission"
)

var errPanicked = status.Error(codes.Internal, "an interceptor panicked")

func (i *interceptor) stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (_ grpc.ClientStream, err error) {
	s := &stream{owner: i, ctx: ctx, began: time.Now()}
	if i.admitter != nil {
		if s.call, err = i.admitter.Begin(ctx, admission.Stream); err != nil {
			return nil, i.refuse(ctx, conn, err, opts, func(ctx context.Context, opts []grpc.CallOption) {
				_, _ = open(ctx, desc, conn, method, opts...)
			})
		}
	}

	err = errPanicked // This stands if open does not return.
	defer func() {
		if err != nil {
			s.end(err)
		}
	}()
	opened := make(chan struct{})
	defer close(opened)
	s.ClientStream, err = open(ctx, desc, conn, method, append(slices.Clip(opts), grpc.OnFinish(func(err error) {
		s.finished.Store(true)
		if status.Code(err) != codes.DeadlineExceeded {
			s.end(err)
			return
		}
		// Judging a timeout reads the stream's header, which needs a lock that gRPC may hold here.
		go func() {
			<-opened
			s.end(err)
		}()
	}))...)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// A stream is admitted once, and its messages are never refused.
type stream struct {
	grpc.ClientStream
	owner    *interceptor
	ctx      context.Context
	began    time.Time
	heard    atomic.Bool
	finished atomic.Bool // gRPC has ended the stream, so Header does not wait.

	mu   sync.Mutex
	call *admission.Call // It is nil while the stream holds no place.
	over bool
}

func (s *stream) RecvMsg(m any) error {
	if err := s.ClientStream.RecvMsg(m); err != nil {
		s.end(err) // A later interceptor may have ended it without gRPC's knowing.
		return err
	}
	s.owner.noteReply(s.ctx, s.began, nil)
	if !s.heard.Swap(true) {
		s.succeed()
	}
	return nil
}

// succeed acts on the first message, since the stream may last for days. A dependency gets its
// place back, or subscriptions would crowd out its other calls. A user's breaker is documented to
// count open streams, so there a stream that has passed its trial takes a place anew.
func (s *stream) succeed() {
	s.mu.Lock()
	call := s.call
	if call == nil || s.owner.ownBreaker && !call.IsTrial() {
		s.mu.Unlock()
		return
	}
	s.call = nil
	s.mu.Unlock()
	call.EndAs(admission.Succeeded, nil)
	if !s.owner.ownBreaker {
		return
	}
	if next, err := s.owner.admitter.Begin(s.ctx, admission.Stream); err == nil {
		if _, wasOver := s.swap(next, false); wasOver {
			next.EndAs(admission.Discounted, nil)
		}
	}
}

// swap exchanges the stream's place for next, unless the stream is over.
func (s *stream) swap(next *admission.Call, over bool) (held *admission.Call, wasOver bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.over {
		return nil, true
	}
	held, s.call, s.over = s.call, next, over
	return held, false
}

func (s *stream) end(err error) {
	call, wasOver := s.swap(nil, true)
	if wasOver {
		return
	}
	if call != nil {
		defer call.Close()
	}
	if err == io.EOF { //nolint:errorlint // A stream's clean end is bare.
		err = nil
	}
	// How long a stream stays open is its caller's choice, and says nothing about the server now.
	outcome := admission.Cancelled
	switch _, hasDeadline := s.ctx.Deadline(); {
	case status.Code(err) == codes.Canceled:
	case status.Code(err) == codes.DeadlineExceeded && hasDeadline && s.answered():
		outcome, err = admission.Succeeded, nil
	default:
		s.owner.end(s.ctx, call, s.began, err)
		return
	}
	if call != nil {
		call.EndAs(outcome, err)
	}
}

// answered reports whether the server sent a header or a message. The grpc.Header call option
// cannot tell, since older versions of gRPC fill it in only after OnFinish.
func (s *stream) answered() bool {
	if s.heard.Load() {
		return true
	}
	if !s.finished.Load() || s.ClientStream == nil {
		return false
	}
	header, _ := s.Header()
	return header != nil
}
