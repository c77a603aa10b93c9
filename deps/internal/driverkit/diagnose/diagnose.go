// Package diagnose reads client libraries' errors and words the drivers' own, so that one fault
// reads the same from every driver. Its functions are safe for concurrent use.
package diagnose

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/watch"
)

// FixCredentials is the remedy for a login that the server rejects.
const FixCredentials = "check the credentials"

// Check words a check's error, with the secrets masked. If remedy says what to change, the result
// is Misconfigured. Any timeout matches [context.DeadlineExceeded]. A nil error stays nil.
func Check(server string, err error, remedy func(error) string, secrets ...string) error {
	if err == nil {
		return nil
	}
	if fix := remedy(err); fix != "" {
		return watch.Misconfigured(fmt.Errorf("%w (%s)", Name(server, err, secrets...), fix))
	}
	if driverkit.IsTimeout(err) {
		return timeoutError{Name(server+" did not answer", err, secrets...)}
	}
	return Name(server, err, secrets...)
}

// Name puts the server's name before err, and masks the secrets. A nil error stays nil.
func Name(server string, err error, secrets ...string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", server, redact.Error(err, secrets...))
}

// timeoutError matches context.DeadlineExceeded, which a socket's timeout does not.
type timeoutError struct{ error }

func (e timeoutError) Unwrap() error      { return e.error }
func (timeoutError) Is(target error) bool { return target == context.DeadlineExceeded }

// IsAny reports whether err matches one of the targets.
func IsAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
