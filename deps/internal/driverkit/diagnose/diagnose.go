// Package diagnose reads client libraries' errors and words the drivers' own, so that one fault
// reads the same from every driver. Its functions are safe for concurrent use.
package diagnose

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/watch"
)

// FixCredentials is the remedy for a login that the server rejects.
const FixCredentials = "check the credentials"

// Server words the errors of one server.
type Server struct {
	Name    string
	Secrets []string
	// Remedy says what to change, if an error is one that waiting cannot repair. It may be nil.
	Remedy func(error) string
}

// Describe is [Check] for this server.
func (s Server) Describe(err error) error { return Check(s.Name, err, s.Remedy, s.Secrets...) }

// Named is [Name] for this server.
func (s Server) Named(err error) error { return Name(s.Name, err, s.Secrets...) }

// Warn is [Server.Named], marked as a Warning.
func (s Server) Warn(err error) error { return watch.Warning(s.Named(err)) }

// Check words a check's error, with the secrets masked. If remedy says what to change, the result
// is Misconfigured. Any timeout matches [context.DeadlineExceeded]. A nil error stays nil.
func Check(server string, err error, remedy func(error) string, secrets ...string) error {
	if err == nil {
		return nil
	}
	if remedy != nil && remedy(err) != "" {
		return watch.Misconfigured(fmt.Errorf("%w (%s)", Name(server, err, secrets...), remedy(err)))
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

// Has reports whether err wraps an error of type E.
func Has[E error](err error) bool { return errors.As(err, new(E)) }

// IsFailedWrite reports whether err comes from a write to a socket.
func IsFailedWrite(err error) bool {
	op, ok := errs.As[*net.OpError](err)
	return ok && op.Op == "write"
}
