package httpdep

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"sync/atomic"

	"github.com/readyfx/readyfx/internal/errs"
)

// unsendable matches net/http's refusals of a request, which have no type.
var unsendable = regexp.MustCompile(`net/http: invalid (header|trailer|method) |unsupported protocol scheme|` +
	`http: no Host in request URL|http: ContentLength=\d+ with Body length|request body larger than specified`)

// sendersFault reports whether a request failed for what it holds, whatever the server's state.
// Headers and uploads often come from the service's own users, who must not open its circuit.
func sendersFault(err error) bool {
	if _, ok := errs.As[*uploadError](err); ok {
		return true
	}
	return err != nil && unsendable.MatchString(err.Error())
}

// isUpload reports whether req's body can fail. One that can be replayed is in memory, and net/http
// sends it with the header.
func isUpload(req *http.Request) bool {
	return req.Body != nil && req.Body != http.NoBody && req.GetBody == nil
}

// markUpload has the errors of req's body known by their type. req must be a copy.
func markUpload(req *http.Request) *http.Request {
	if isUpload(req) {
		req.Body = &upload{ReadCloser: req.Body, ctx: req.Context()}
	}
	return req
}

type upload struct {
	io.ReadCloser
	ctx context.Context
	// awaited is set during a Read, and stays set if ctx has ended meanwhile.
	awaited atomic.Bool
}

// awaitsSender reports whether a request is waiting for its own body, or was when its context ended.
func awaitsSender(req *http.Request) bool {
	u, ok := req.Body.(*upload)
	return ok && u.awaited.Load()
}

func (u *upload) Read(p []byte) (int, error) {
	u.awaited.Store(true)
	n, err := u.ReadCloser.Read(p)
	u.awaited.Store(u.ctx.Err() != nil)
	if err != nil && err != io.EOF {
		err = &uploadError{err}
	}
	return n, err
}

type uploadError struct{ error }

func (e *uploadError) Unwrap() error { return e.error }
