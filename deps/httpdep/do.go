package httpdep

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/redact"
)

const maxErrorBody = 64 << 10

// StatusError is an answer with a status of 400 or above. Under [Driver] and [Provided], 5xx and
// 429 count against the circuit and the others do not, however the error is wrapped. It is safe
// for concurrent reads.
type StatusError struct {
	// StatusCode is the response's, such as 503.
	StatusCode int
	// Header is the response's, with any Retry-After.
	Header http.Header
	// Body is the first 64 KiB of the response's, or what arrived of it.
	Body []byte
}

// Error gives the status alone, since the body may quote the request.
func (e *StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("status %d %s", e.StatusCode, http.StatusText(e.StatusCode)))
}

// Do is [http.Client.Do] for use inside a handle's Do or Acquire. It sends req under ctx, and turns
// a status of 400 or above into an error that holds a [*StatusError]: return that from the handle's
// function, and the circuit sees a 503 but not a 404. Its errors name the server, and not the
// URL's path or query. Close the body if the error is nil. It is safe for concurrent use.
func Do(ctx context.Context, client *http.Client, req *http.Request) (*http.Response, error) {
	resp, err := client.Do(markUpload(req.WithContext(ctx)))
	if quoting, ok := errs.As[*url.Error](err); ok && req.URL != nil {
		return nil, &url.Error{Op: quoting.Op, URL: serverOf(req.URL), Err: redact.Error(quoting.Err, secretsOf(req.URL)...)}
	}
	if err != nil || resp.StatusCode < http.StatusBadRequest {
		return resp, err
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status says more than a broken body
	return nil, fmt.Errorf("%s: %w", serverOf(req.URL), &StatusError{StatusCode: resp.StatusCode, Header: resp.Header, Body: body})
}
