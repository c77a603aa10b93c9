package grpcdep

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/watch"
)

// unsendable matches gRPC's refusal of a message or metadata, such as a user's text that is not UTF-8.
var unsendable = regexp.MustCompile(`grpc: error while marshaling|header key ".*" contains |empty key in the header|` +
	`trying to send message larger than max|header list size to send violates`)

// A verdict is what the result of a call says about the server.
type verdict int

const (
	replied verdict = iota // It answered, if only to find fault with the request.
	unknown                // The request was never sent, or was cancelled.
	faulty                 // It could not be reached, or could not serve.
)

func judge(err error) verdict {
	if err == nil {
		return replied
	}
	s, ok := status.FromError(err)
	switch {
	case !ok && driverkit.IsTimeout(err):
		return faulty
	case !ok:
		return unknown // It is the application's own error, or the io.EOF of a stream.
	}
	switch s.Code() {
	case codes.Canceled:
		return unknown
	case codes.Unavailable, codes.DeadlineExceeded, codes.Unknown, codes.DataLoss:
		return faulty
	case codes.Unauthenticated:
		if tokenUnavailable(err) {
			return faulty
		}
	case codes.Internal, codes.ResourceExhausted:
		if unsendable.MatchString(s.Message()) {
			return unknown
		}
		if !strings.Contains(s.Message(), "larger than max") { // The server is broken, or is shedding load.
			return faulty
		}
	}
	return replied
}

func benign(err error) bool { return judge(err) != faulty }

// tokenUnavailable reports whether the client failed to fetch its own token, which may pass.
func tokenUnavailable(err error) bool {
	return err != nil && strings.Contains(err.Error(), "per-RPC creds failed")
}

// rejected reports whether the server turned a call down for its credentials.
func rejected(err error) bool {
	code := status.Code(err)
	return code == codes.PermissionDenied || code == codes.Unauthenticated && !tokenUnavailable(err)
}

// denial marks a call's error if the server has rejected it, and is otherwise nil. It leaves out the
// server's words, which may quote the token.
func denial(err error) error {
	if !rejected(err) {
		return nil
	}
	return watch.Denied(fmt.Errorf("the server answers %v", status.Code(err)))
}

// remedy says what to change, if a check's error is one that waiting cannot repair.
func remedy(err error) string {
	switch {
	case status.Code(err) == codes.NotFound:
		return "check the name given to grpcdep.HealthService"
	case rejected(err):
		return diagnose.FixCredentials
	case diagnose.SpeaksPlaintext(err):
		return diagnose.FixPlaintext("pass grpc.WithTransportCredentials(insecure.NewCredentials())")
	}
	return diagnose.TLSRemedy(err)
}

// describe words and marks a check's error.
func describe(ctx context.Context, conn *grpc.ClientConn, err error) error {
	switch code := status.Code(err); {
	case code == codes.DeadlineExceeded:
		err = context.DeadlineExceeded
	case rejected(err):
		err = status.Error(code, "the check was rejected") // The server's words may quote the token.
		if code == codes.PermissionDenied || !hasOwnToken(ctx, conn) {
			// The service's calls may carry a token that the check lacks.
			return deps.Warn(named(conn, fmt.Errorf("%w (%s, or open grpc.health.v1.Health to every caller)", err, diagnose.FixCredentials)))
		}
	case tokenUnavailable(err):
		// gRPC asks for a token only once it is connected, and the source may need a caller's context.
		return deps.Warn(named(conn, fmt.Errorf("connected, but the check got no token: %w", err)))
	}
	return diagnose.Check(serverOf(conn), err, remedy)
}

func named(conn *grpc.ClientConn, err error) error { return diagnose.Name(serverOf(conn), err) }

func serverOf(conn *grpc.ClientConn) string {
	return "grpc at " + redact.Text(strings.TrimPrefix(conn.CanonicalTarget(), "dns:///"))
}
