package natsdep

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// benign reports whether err is anything but a fault of the connection, or a timeout.
func benign(err error) bool {
	return !diagnose.IsFailedWrite(err) && !diagnose.IsAny(err, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrConnectionClosed,
		nats.ErrConnectionReconnecting, nats.ErrDisconnected, nats.ErrNoServers, nats.ErrStaleConnection,
		nats.ErrReconnectBufExceeded, jetstream.ErrNoHeartbeat, jetstream.ErrTooManyStalledMsgs)
}

// refusal makes a Warning of JetStream's prompt refusals. They must not open the
// circuit, since other streams and core NATS go on working.
func refusal(err error) error {
	if !isJetStreamRefusal(err) {
		return nil
	}
	return deps.Warn(fmt.Errorf("JetStream refuses calls: %w (check that it is enabled, and that the stream exists and has room)", err))
}

func isJetStreamRefusal(err error) bool {
	code := 0 // JetStream's codes follow HTTP's.
	if api, ok := errs.As[*jetstream.APIError](err); ok && api != nil {
		code = api.Code
	} else if api, ok := errs.As[*nats.APIError](err); ok && api != nil {
		code = api.Code
	}
	return code == http.StatusServiceUnavailable || code == http.StatusTooManyRequests ||
		diagnose.IsAny(err, nats.ErrNoStreamResponse, jetstream.ErrNoStreamResponse, nats.ErrJetStreamNotEnabled, jetstream.ErrJetStreamNotEnabled)
}

func closedError(conn *nats.Conn) error {
	const fix = "it will not reopen: restart the service, and leave it open, with unlimited reconnects"
	if cause := conn.LastError(); cause != nil {
		return fmt.Errorf("%w: %w (%s)", nats.ErrConnectionClosed, cause, fix)
	}
	return fmt.Errorf("%w (%s)", nats.ErrConnectionClosed, fix)
}

func isRejection(err error) bool {
	return diagnose.IsAny(err, nats.ErrAuthorization, nats.ErrAuthExpired, nats.ErrAuthRevoked, nats.ErrAccountAuthExpired)
}

// transientRejection words a rejected login that the next attempt may get past.
func transientRejection(server diagnose.Server, err error) error {
	return fmt.Errorf("%w (%s, and the server's auth callout if it has one)", server.Named(err), diagnose.FixCredentials)
}

// remedy says what to change, if err is one that waiting cannot repair.
func remedy(err error) string {
	switch {
	case isRejection(err), errors.Is(err, nats.ErrNkeysNotSupported):
		return diagnose.FixCredentials
	case diagnose.IsAny(err, nats.ErrSecureConnRequired, nats.ErrSecureConnWanted):
		return "client and server must agree on TLS"
	}
	return diagnose.TLSRemedy(err)
}

// serverOf returns the name and the secrets of the servers in options.
func serverOf(options *nats.Options) diagnose.Server {
	server := diagnose.Server{Name: "nats", Secrets: []string{options.Password, options.Token}, Remedy: remedy}
	var hosts []string
	for _, address := range servers(options) {
		if u, err := parseServer(address); err == nil {
			secret, hasPassword := u.User.Password()
			if !hasPassword {
				secret = u.User.Username() // It is a token.
			}
			hosts, server.Secrets = append(hosts, u.Host), append(server.Secrets, secret)
		}
	}
	if len(hosts) > 0 {
		server.Name += " at " + strings.Join(hosts, ", ")
	}
	return server
}

func servers(options *nats.Options) []string {
	if options.Url == "" {
		return options.Servers
	}
	return append([]string{options.Url}, options.Servers...)
}

func parseServer(server string) (*url.URL, error) {
	if !strings.Contains(server, "://") {
		server = "nats://" + server
	}
	return serveraddr.ParseURL(server, "nats", "tls", "ws", "wss")
}
