package httpdep

import (
	"context"
	"errors"
	"net/http"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/admission"
)

var (
	errPanicked   = errors.New("the transport panicked")
	errNoResponse = errors.New("the transport returned neither a response nor an error")
)

// RoundTripper sends each request through b and then next, or [http.DefaultTransport] if next is
// nil. A 5xx or 429 is returned as any response is, and counts as a failure; b's Benign sees it as
// a [*StatusError] without a body. A refusal matches [breaker.ErrOpen] or [breaker.ErrFull].
// A request with an invalid header, or whose own body cannot be read in time, counts neither way.
//
// b's timeout covers the body, and a request holds its place until the body is closed or read to
// its end, or its context ends. A body that stalls or breaks is a failure. An upgraded connection
// is a success at once, and has neither timeout nor place. The checks of [Driver] and [Provided] go
// around b. The result is safe for concurrent use.
func RoundTripper(b *breaker.Breaker, next http.RoundTripper) http.RoundTripper {
	return &roundTripper{admitter: (*admission.Gate)(b), next: next}
}

// A roundTripper admits a client's requests, reports them to its dependency, or does both. Its
// fields are set before the client is handed to anybody.
type roundTripper struct {
	next     http.RoundTripper
	admitter admission.Admitter // It is nil if requests are only watched.
	recorder *recorder          // It is nil if the admitter is the user's own breaker.
}

func (r *roundTripper) transport() http.RoundTripper {
	if r.next == nil {
		return http.DefaultTransport
	}
	return r.next
}

// isBare reports whether requests go straight on to net/http.
func (r *roundTripper) isBare() bool {
	_, bare := r.transport().(*http.Transport)
	return bare
}

// CloseIdleConnections is what [http.Client.CloseIdleConnections] looks for.
func (r *roundTripper) CloseIdleConnections() {
	(&http.Client{Transport: r.next}).CloseIdleConnections()
}

func (r *roundTripper) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	ctx := req.Context()
	if ctx.Value(checkKey{}) != nil || r.recorder != nil && !r.recorder.covers(req.URL) {
		return r.transport().RoundTrip(req)
	}
	e := &exchange{recorder: r.recorder, ctx: ctx}
	if r.admitter != nil {
		if e.call, err = r.admitter.Begin(ctx, admission.Scoped); err != nil {
			return r.refuse(req, err)
		}
		e.ctx = e.call
	}
	e.began = e.call.Began()
	// The call's context takes a copy of the request. It is needed only for its timeout, and beneath
	// a wrapper, whose own requests through this client are part of the call.
	needsContext := e.call != nil && (e.call.Bounds() || !r.isBare())
	if retire := r.recorder.takeRetirement(); retire || needsContext || isUpload(req) {
		req = markUpload(req.WithContext(e.ctx))
		req.Close = req.Close || retire && req.Header.Get("Upgrade") == ""
	}

	err = errPanicked // This stands if the transport or Benign does not return.
	defer func() {
		if err == nil {
			return
		}
		defer e.close()
		if e.ctx.Err() != nil && awaitsSender(req) {
			e.end(admission.Discounted, err)
		} else {
			e.fail(err)
		}
	}()
	resp, failure := r.transport().RoundTrip(req)
	switch {
	case failure != nil:
		return nil, failure
	case resp == nil:
		return nil, errNoResponse
	}
	e.follow(req, resp)
	return resp, nil
}

// refuse answers a request that was not admitted.
func (r *roundTripper) refuse(req *http.Request, cause error) (*http.Response, error) {
	if errors.Is(cause, admission.ErrRefused) {
		cause = refusedError{cause}
	}
	if r.isBare() || r.recorder == nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, cause
	}
	return refuseThrough(r.next, req, cause)
}

// A refuser is the transport of a placeholder.
type refuser struct{ next http.RoundTripper }

func (r refuser) RoundTrip(req *http.Request) (*http.Response, error) {
	return refuseThrough(r.next, req, refusedError{deps.ErrUnavailable})
}

// refuseThrough shows a refusal to the user's wrappers in next, such as otelhttp's. The request goes
// on under a context that has ended, which net/http does not send.
func refuseThrough(next http.RoundTripper, req *http.Request, cause error) (*http.Response, error) {
	ended, cancel := context.WithCancelCause(req.Context())
	cancel(cause)
	if resp, err := next.RoundTrip(req.WithContext(ended)); err == nil {
		return resp, nil // A wrapper has answered by itself, as a cache may.
	}
	return nil, cause
}

type refusedError struct{ error }

func (e refusedError) Unwrap() error { return e.error }

// RetryableError is what the AWS SDK looks for. It retries any other error of a transport.
func (refusedError) RetryableError() bool { return false }
