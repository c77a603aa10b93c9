package amqpdep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/errs"
)

// benign reports whether err is anything but a fault of the connection or the broker, or a timeout.
// ErrClosed is benign, since a caller also gets it from a channel that its own mistake has closed.
func benign(err error) bool {
	switch exceptionOf(err).Code {
	case amqp.ConnectionForced, amqp.FrameError, amqp.ResourceError, amqp.InternalError:
		return false
	}
	return !diagnose.IsFailedWrite(err) && !errors.Is(err, context.DeadlineExceeded)
}

// explain returns the Warning for a benign error that will go on until somebody acts, or else nil.
func (m *monitor) explain(err error) error {
	var fix string
	switch exception := exceptionOf(err); {
	case exception == amqp.ErrChannelMax:
		fix = "close the channels that the service opens"
	case exception == amqp.ErrClosed && !m.conn.IsClosed():
		fix = "open a new channel after an error, and on each new connection"
	case exception.Code == amqp.AccessRefused:
		fix = "check the user's permissions"
	default:
		return nil
	}
	return m.server.Warn(fmt.Errorf("calls are refused: %w (%s)", err, fix))
}

// remedy says what to change, if err is a failure to connect that waiting cannot repair. It leaves
// out ErrCredentials and ErrVhost, which the library returns for any handshake that breaks off.
func remedy(err error) string {
	switch exception := exceptionOf(err); {
	case exception == amqp.ErrSASL, exception.Server && exception.Code == amqp.AccessRefused:
		return diagnose.FixCredentials
	case exception.Code == amqp.NotAllowed && !strings.Contains(exception.Reason, "connection limit"):
		return "check the virtual host and the user's permissions"
	case diagnose.Has[*fs.PathError](err):
		return "check the files that the URL names"
	}
	return diagnose.TLSRemedy(err)
}

// exceptionOf returns the library's error in err, or an empty one.
func exceptionOf(err error) *amqp.Error {
	if exception, ok := errs.As[*amqp.Error](err); ok && exception != nil {
		return exception
	}
	return new(amqp.Error)
}
