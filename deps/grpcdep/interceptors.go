package grpcdep

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/readyfx/readyfx/breaker"
)

var errPanicked = errors.New("an interceptor panicked")

// UnaryInterceptor makes each call through b, under its timeout. NotFound and other answers about
// the request count as successes. A refused call has the code Unavailable, and matches
// [breaker.ErrOpen] or [breaker.ErrFull]. The checks of [Driver] and [Provided] go around b.
// The interceptor is safe for concurrent use.
func UnaryInterceptor(b *breaker.Breaker) grpc.UnaryClientInterceptor {
	return func(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		if ctx.Value(checkKey{}) != nil {
			return invoke(ctx, method, req, reply, conn, opts...)
		}
		var callErr error
		err := b.Do(ctx, func(ctx context.Context) error {
			if callErr = invoke(ctx, method, req, reply, conn, opts...); benign(callErr) {
				return nil
			}
			return callErr
		})
		if err != nil && callErr == nil {
			return refusal(err)
		}
		return callErr
	}
}

// StreamInterceptor is [UnaryInterceptor] for streams, except that b's timeout does not apply.
// A stream holds one of b's places until it is read to its end, its context ends or the channel
// closes. One that reaches its deadline is a failure only if the server never sent a header or a
// message. The interceptor is safe for concurrent use.
func StreamInterceptor(b *breaker.Breaker) grpc.StreamClientInterceptor {
	return func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
		s := &guardedStream{breaker: b}
		s.judged, s.discount = context.WithCancel(ctx)
		var err error
		if s.done, err = b.Allow(s.judged); err != nil {
			s.discount()
			return nil, refusal(err)
		}
		s.onTrial = b.State() == breaker.HalfOpen

		err = errPanicked // stands if open does not return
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
}

type guardedStream struct {
	grpc.ClientStream
	breaker  *breaker.Breaker
	judged   context.Context
	discount context.CancelFunc // makes the stream count neither way
	heard    atomic.Bool
	finished atomic.Bool // gRPC has ended the stream, so Header does not wait
	onTrial  bool

	mu   sync.Mutex
	done func(error) // nil while the stream holds no place
	over bool
}

func (s *guardedStream) RecvMsg(m any) error {
	if err := s.ClientStream.RecvMsg(m); err != nil {
		s.end(err) // a later interceptor may have ended it without gRPC's knowing
		return err
	}
	if !s.heard.Swap(true) && s.onTrial {
		s.passTrial()
	}
	return nil
}

// passTrial closes the circuit at the first message, since the stream may last for days, and
// takes a place anew.
func (s *guardedStream) passTrial() {
	done := s.swap(nil, false)
	if done == nil {
		return
	}
	done(nil)
	if done, err := s.breaker.Allow(s.judged); err == nil {
		if late := s.swap(done, false); late != nil {
			s.discount()
			late(nil)
		}
	}
}

// swap exchanges the stream's place for next. Once the stream is over, it hands next back.
func (s *guardedStream) swap(next func(error), over bool) func(error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.over {
		return next
	}
	held := s.done
	s.done, s.over = next, over
	return held
}

func (s *guardedStream) end(err error) {
	done := s.swap(nil, true)
	if done == nil {
		return
	}
	defer s.discount()
	_, hasDeadline := s.judged.Deadline()
	switch code := status.Code(err); {
	case code == codes.Canceled:
		s.discount()
	case benign(err), code == codes.DeadlineExceeded && hasDeadline && s.answered():
		err = nil
	}
	done(err)
}

// answered reports whether the server sent a header or a message. The grpc.Header call option
// cannot tell, since older versions of gRPC fill it in only after OnFinish.
func (s *guardedStream) answered() bool {
	if s.heard.Load() {
		return true
	}
	if !s.finished.Load() || s.ClientStream == nil {
		return false
	}
	header, _ := s.Header()
	return header != nil
}
