package grpcdep

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// pingAfter is above the 5 minutes that servers demand between pings by default. The pings find
// the one mute socket that checks cannot: one with no stream to spare.
const pingAfter = 6 * time.Minute

// errTarget does not quote the target: in a malformed one, any part may be a secret.
var errTarget = errors.New("the target is not valid: write host:port, dns:///host:port or unix:///path, " +
	"with no http:// or credentials, and name the host even if it is localhost")

// newChannel builds a channel whose sockets are tracked in open.
func newChannel(target string, opts []grpc.DialOption, open *openSockets) (*grpc.ClientConn, error) {
	if target == "" {
		return nil, serveraddr.ErrEmpty
	}
	defaults := []grpc.DialOption{grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter})}
	secure := grpc.WithTransportCredentials(trackingCredentials{credentials.NewTLS(&tls.Config{}), open})
	build := func() (*grpc.ClientConn, error) {
		conn, err := grpc.NewClient(target, slices.Concat(defaults, []grpc.DialOption{secure}, opts)...)
		if err != nil {
			// A credentials bundle does not replace transport credentials, but clashes with them.
			if bundled, err := grpc.NewClient(target, slices.Concat(defaults, opts)...); err == nil {
				return bundled, nil
			}
		}
		if _, quotesTarget := errs.As[*url.Error](err); quotesTarget {
			return nil, errTarget
		}
		return conn, redact.Error(err)
	}

	// Only a channel can say how it reads the target, since opts may add resolvers.
	conn, err := build()
	if err != nil {
		return nil, err
	}
	scheme, endpoint := splitTarget(conn)
	valid := validEndpoint(scheme, endpoint)
	if valid && proxied(scheme, endpoint) {
		return conn, nil // any custom dialer turns gRPC's proxy support off
	}
	conn.Close()
	if !valid {
		return nil, errTarget
	}
	defaults = append(defaults, grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
		network, address := splitAddress(address)
		return open.track(new(net.Dialer).DialContext(ctx, network, address))
	}))
	return build()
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

// proxied reports whether gRPC would use the environment's proxy.
func proxied(scheme, endpoint string) bool {
	if strings.HasPrefix(scheme, "unix") {
		return false
	}
	proxy, err := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: endpoint}})
	return proxy != nil || err != nil
}

// splitAddress reads the forms in which gRPC hands an address to a custom dialer.
func splitAddress(address string) (network, rest string) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		return "unix", strings.TrimPrefix(path, "//")
	}
	if strings.HasPrefix(address, "@") || strings.HasPrefix(address, "\x00") {
		return "unix", address
	}
	return "tcp", address
}
