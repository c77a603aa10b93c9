package httpdep

import (
	"io"
	"net/http"
	"strings"

	"github.com/readyfx/readyfx/internal/errs"
)

// sendersFault reports whether a request failed for what it holds, whatever the server's state.
// Headers and uploads often come from the service's own users, who must not open its circuit.
func sendersFault(err error) bool {
	if _, ok := errs.As[*uploadError](err); ok {
		return true
	}
	// net/http has no type for these.
	return err != nil && (strings.Contains(err.Error(), "net/http: invalid header ") ||
		strings.Contains(err.Error(), "net/http: invalid trailer "))
}

// markUpload has the errors of req's body known by their type. req must be a copy. A body that can
// be replayed is left alone: it is in memory, and net/http sends it with the header.
func markUpload(req *http.Request) *http.Request {
	if req.Body != nil && req.Body != http.NoBody && req.GetBody == nil {
		req.Body = upload{req.Body}
	}
	return req
}

type upload struct{ io.ReadCloser }

func (u upload) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	if err != nil && err != io.EOF {
		err = &uploadError{err}
	}
	return n, err
}

type uploadError struct{ error }

func (e *uploadError) Unwrap() error { return e.error }
