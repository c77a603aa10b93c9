package grpcdep

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/redact"
)

// unsendable matches gRPC's refusal of a message or metadata, such as a user's text that is not UTF-8.
var unsendable = regexp.MustCompile(`grpc: error while marshaling|header key ".*" contains |empty key in the header`)

// benign reports whether err is about the request or its sender, and not the server's health.
func benign(err error) bool {
	switch status.Code(err) {
	case codes.NotFound, codes.AlreadyExists, codes.InvalidArgument, codes.FailedPrecondition, codes.OutOfRange,
		codes.Aborted, codes.PermissionDenied, codes.Unimplemented:
		return true
	case codes.Unauthenticated:
		return !tokenUnavailable(err)
	case codes.ResourceExhausted:
		return strings.Contains(err.Error(), "larger than max") // else the server is shedding load
	case codes.Internal:
		return unsendable.MatchString(err.Error())
	}
	return err == io.EOF //nolint:errorlint // a stream's clean end is bare; a wrapped EOF is a broken socket
}

// tokenUnavailable reports whether the client failed to fetch its own token, which may pass.
func tokenUnavailable(err error) bool { return strings.Contains(err.Error(), "per-RPC creds failed") }

// remedy says what to change, if a check's error is one that waiting cannot repair.
func remedy(err error) string {
	switch code := status.Code(err); {
	case code == codes.NotFound:
		return "check the name given to grpcdep.HealthService"
	case code == codes.Unauthenticated && !tokenUnavailable(err):
		return diagnose.FixCredentials
	case code == codes.PermissionDenied:
		return diagnose.FixCredentials + ", and that they may call grpc.health.v1.Health"
	case diagnose.SpeaksPlaintext(err):
		return diagnose.FixPlaintext("pass grpc.WithTransportCredentials(insecure.NewCredentials())")
	}
	return diagnose.TLSRemedy(err)
}

// describe words a check's error.
func describe(conn *grpc.ClientConn, err error) error {
	switch code := status.Code(err); {
	case code == codes.DeadlineExceeded:
		err = context.DeadlineExceeded
	case code == codes.Unauthenticated && !tokenUnavailable(err), code == codes.PermissionDenied:
		err = status.Error(code, "the check was rejected") // the server's words may quote the token
	}
	return diagnose.Check("grpc at "+redact.Text(strings.TrimPrefix(conn.CanonicalTarget(), "dns:///")), err, remedy)
}

// refusal gives the error for a call that a breaker did not admit the status that callers expect.
func refusal(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return status.FromContextError(err).Err()
	}
	return &refusedError{err}
}

type refusedError struct{ cause error }

func (e *refusedError) Error() string { return e.GRPCStatus().String() }
func (e *refusedError) Unwrap() error { return e.cause }

func (e *refusedError) GRPCStatus() *status.Status {
	return status.New(codes.Unavailable, e.cause.Error())
}
