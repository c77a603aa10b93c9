package httpdep

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/admission"
)

// An exchange follows one request to the end of its response, whose body it becomes.
type exchange struct {
	recorder *recorder       // It is nil under a user's own breaker.
	call     *admission.Call // It is nil if the request is only watched.
	ctx      context.Context
	began    time.Time

	body    io.ReadCloser
	judged  bool // The header has decided, whatever becomes of the body.
	reading atomic.Bool
	over    atomic.Bool // The body has ended, broken or been closed.
	unwatch func() bool
	ending  sync.Once // It lets end return only when the place is free, whichever goroutine frees it.
	ended   atomic.Bool
}

// follow counts a response's header, and takes over its body.
func (e *exchange) follow(req *http.Request, resp *http.Response) {
	if e.judged = sick(resp.StatusCode); e.judged {
		err := &StatusError{StatusCode: resp.StatusCode, Header: resp.Header.Clone()}
		e.recorder.noteFailure(e.ctx, e.began, err, e.counted())
		if e.call != nil {
			e.call.Settle(e.call.Judge(err), err)
		}
	} else {
		e.recorder.noteReply(e.ctx, e.began, resp.StatusCode)
		// An event stream is quiet, and ends by a deadline, by design.
		types := resp.Header["Content-Type"]
		e.judged = len(types) > 0 && strings.HasPrefix(types[0], "text/event-stream")
	}
	if resp.StatusCode == http.StatusSwitchingProtocols || resp.Body == nil || resp.Body == http.NoBody || req.Method == http.MethodHead {
		e.close()
		return
	}

	e.body, resp.Body = resp.Body, e
	switch {
	case e.call == nil:
	case e.recorder == nil:
		e.unwatch = context.AfterFunc(e.ctx, e.abandon)
	case e.judged:
		e.succeed()
	default:
		e.recorder.bodies.add(e)
	}
}

func (e *exchange) Read(p []byte) (int, error) {
	e.reading.Store(true)
	defer e.reading.Store(false)
	tooLate := e.ctx.Err() != nil // The server is to blame only if the caller was waiting.
	n, err := e.body.Read(p)
	switch {
	case err == nil || e.over.Swap(true):
	case err == io.EOF, tooLate:
		e.succeed()
	default:
		e.fail(err)
	}
	return n, err
}

func (e *exchange) Close() error {
	defer e.close()
	e.over.Store(true)
	e.succeed() // This comes first, since closing fails a Read that is under way.
	return e.body.Close()
}

// abandon ends a call whose context has ended. The server is to blame only if the caller was waiting.
func (e *exchange) abandon() {
	if e.reading.Load() {
		e.fail(e.ctx.Err())
	} else {
		e.succeed()
	}
}

// counted reports whether the call will tell the dependency of a failure by itself.
func (e *exchange) counted() bool { return e.call != nil && !e.call.IsNested() && !e.ended.Load() }

func (e *exchange) succeed() { e.end(admission.Succeeded, nil) }

// fail ends an exchange that has broken off.
func (e *exchange) fail(err error) {
	switch over := e.ctx.Err(); {
	case e.judged:
		e.succeed()
	case e.body != nil && errors.Is(over, context.Canceled):
		e.end(admission.Cancelled, err) // The server has answered, so its caller has not given up on it.
	case over == nil && sendersFault(err):
		e.end(admission.Discounted, err)
	default:
		e.recorder.noteFailure(e.ctx, e.began, err, e.counted())
		outcome := admission.Failed // This stands after a panic.
		defer func() { e.end(outcome, err) }()
		if e.call != nil && !errors.Is(err, errPanicked) {
			outcome = e.call.Judge(err)
		}
	}
}

// end frees the call's place. Only the first outcome counts, which may have been the header's.
func (e *exchange) end(outcome admission.Outcome, err error) {
	if e.call != nil {
		e.ending.Do(func() {
			e.ended.Store(true)
			if e.recorder != nil {
				e.recorder.bodies.remove(e)
			}
			e.call.EndAs(outcome, err)
		})
	}
}

// close also ends the call's context.
func (e *exchange) close() {
	if e.unwatch != nil {
		e.unwatch()
	}
	if e.call != nil {
		defer e.call.Close()
		e.succeed()
	}
}
