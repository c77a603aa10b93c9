package grpcdep

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/stats"

	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// errTarget does not quote the target: in a malformed one, any part may be a secret.
var errTarget = errors.New("the target is not valid: write host:port, dns:///host:port or unix:///path, " +
	"with no http:// or credentials, and name the host even if it is localhost")

// newChannel builds a channel without I/O.
func newChannel(target string, opts []grpc.DialOption) (*grpc.ClientConn, error) {
	if target == "" {
		return nil, serveraddr.ErrEmpty
	}
	secure := []grpc.DialOption{grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{}))}
	conn, err := grpc.NewClient(target, slices.Concat(secure, opts)...)
	if err != nil {
		// A credentials bundle does not replace transport credentials, but clashes with them.
		if bundled, bundledErr := grpc.NewClient(target, opts...); bundledErr == nil {
			conn, err = bundled, nil
		}
	}
	if _, quotesTarget := errs.As[*url.Error](err); quotesTarget {
		return nil, errTarget
	}
	if err != nil {
		return nil, redact.Error(err)
	}
	// Only a channel can say how it reads the target, since opts may add resolvers.
	if !validEndpoint(splitTarget(conn)) {
		conn.Close()
		return nil, errTarget
	}
	return conn, nil
}

// newPlaceholder builds a channel that never connects. It keeps the user's options, for their
// interceptors, unless they are what is wrong.
func newPlaceholder(users, ours []grpc.DialOption) *grpc.ClientConn {
	const target = "passthrough:///unconfigured"
	ours = append(slices.Clip(ours), grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
		return nil, errTarget
	}))
	conn, err := newChannel(target, slices.Concat(users, ours))
	if err != nil {
		conn, _ = newChannel(target, ours) // Nothing is left that could be wrong.
	}
	return conn
}

// forwardTo has a channel make its calls on another.
func forwardTo(other *grpc.ClientConn) []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, req, reply any, _ *grpc.ClientConn, _ grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			return other.Invoke(ctx, method, req, reply, opts...)
		}),
		grpc.WithChainStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, _ *grpc.ClientConn, method string, _ grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
			return other.NewStream(ctx, desc, method, opts...)
		}),
	}
}

func splitTarget(conn *grpc.ClientConn) (scheme, endpoint string) {
	scheme, rest, _ := strings.Cut(conn.CanonicalTarget(), "://")
	_, endpoint, _ = strings.Cut(rest, "/")
	return scheme, endpoint
}

// hasStockResolver reports whether a second channel is harmless. A custom resolver may serve only
// the channel that built it last.
func hasStockResolver(conn *grpc.ClientConn) bool {
	scheme, _ := splitTarget(conn)
	return slices.Contains([]string{"dns", "passthrough", "unix", "unix-abstract"}, scheme)
}

func validEndpoint(scheme, endpoint string) bool {
	switch scheme {
	case "dns":
		return validHostPort(endpoint)
	case "passthrough", "unix", "unix-abstract":
		return endpoint != "" && (!strings.HasPrefix(endpoint, ":") || validHostPort(endpoint))
	}
	return true
}

func validHostPort(endpoint string) bool {
	if _, err := netip.ParseAddr(endpoint); err == nil {
		return true
	}
	host, port, err := net.SplitHostPort(endpoint)
	if err != nil {
		host, port, err = net.SplitHostPort(endpoint + ":443")
	}
	return err == nil && serveraddr.ValidPort(port) && host != "" && !strings.ContainsAny(host, "/@, \t\"'")
}

// transportOption returns the named list among a channel's transport options. gRPC has no accessor
// for them, so it is unknown if gRPC's layout has changed.
func transportOption[E any](conn *grpc.ClientConn, name string) (_ []E, known bool) {
	field := reflect.ValueOf(conn).Elem()
	for _, name := range []string{"dopts", "copts", name} {
		if field.Kind() != reflect.Struct {
			return nil, false
		}
		field = field.FieldByName(name)
	}
	if !field.IsValid() || field.Type() != reflect.TypeFor[[]E]() {
		return nil, false
	}
	return *(*[]E)(field.Addr().UnsafePointer()), true
}

// hasOwnToken reports whether the channel has added credentials to the check under ctx. Those that
// pass on each caller's token have none to add.
func hasOwnToken(ctx context.Context, conn *grpc.ClientConn) bool {
	all, _ := transportOption[credentials.PerRPCCredentials](conn, "PerRPCCredentials")
	return slices.ContainsFunc(all, func(source credentials.PerRPCCredentials) bool {
		// They have just served the check, so an error means only that they need gRPC's own context.
		added, err := source.GetRequestMetadata(ctx, "https://"+strings.TrimPrefix(conn.CanonicalTarget(), "dns:///"))
		return err != nil || len(added) > 0
	})
}

func mayHaveStatsHandler(conn *grpc.ClientConn) bool {
	handlers, known := transportOption[stats.Handler](conn, "StatsHandlers")
	return len(handlers) > 0 || !known
}
