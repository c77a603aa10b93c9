package lifecycle

import (
	"errors"
	"math"
	"net/http"
	"strconv"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/errs"
)

// WriteUnavailable answers 503 and returns true if err matches
// [deps.ErrUnavailable]. Retry-After is the error's advice, rounded up to a
// second or more, and the body does not name the dependency. For any other
// error, and for nil, it writes nothing and returns false. Call it before
// anything is written to w.
func WriteUnavailable(w http.ResponseWriter, err error) bool {
	if !errors.Is(err, deps.ErrUnavailable) {
		return false
	}
	seconds := int64(1)
	if refusal, ok := errs.As[*deps.UnavailableError](err); ok {
		seconds = max(seconds, int64(math.Ceil(refusal.RetryAfter.Seconds())))
	}
	// The handler may have set a length for the answer that it meant to give.
	w.Header().Del("Content-Length")
	w.Header().Set("Retry-After", strconv.FormatInt(seconds, 10))
	writeWord(w, http.StatusServiceUnavailable, wordUnavailable)
	return true
}
