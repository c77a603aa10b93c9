package natsdep

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// benign reports whether err is about the call, not about the server's health.
func benign(err error) bool {
	if api, ok := errs.As[*jetstream.APIError](err); ok && api != nil {
		return isCallersFault(api.Code)
	}
	if api, ok := errs.As[*nats.APIError](err); ok && api != nil {
		return isCallersFault(api.Code)
	}
	return diagnose.IsAny(err,
		nats.ErrNoResponders, nats.ErrMaxPayload, nats.ErrBadSubject, nats.ErrBadQueueName, nats.ErrInvalidMsg,
		nats.ErrKeyNotFound, nats.ErrKeyDeleted, nats.ErrInvalidKey, nats.ErrNoKeysFound,
		nats.ErrBucketNotFound, nats.ErrObjectNotFound,
		jetstream.ErrKeyNotFound, jetstream.ErrKeyDeleted, jetstream.ErrInvalidKey, jetstream.ErrNoKeysFound,
		jetstream.ErrBucketNotFound, jetstream.ErrObjectNotFound, jetstream.ErrNoMessages)
}

// isCallersFault judges a JetStream error code; they follow HTTP's.
func isCallersFault(code int) bool {
	return code/100 == 4 && code != http.StatusRequestTimeout && code != http.StatusTooManyRequests
}

func closedError(conn *nats.Conn) error {
	if cause := conn.LastError(); cause != nil {
		return fmt.Errorf("%w: %w", nats.ErrConnectionClosed, cause)
	}
	return nats.ErrConnectionClosed
}

// remedy says what to change, if err is one that waiting cannot repair.
func remedy(err error) string {
	switch {
	case diagnose.IsAny(err, nats.ErrAuthorization, nats.ErrAuthExpired, nats.ErrAuthRevoked,
		nats.ErrAccountAuthExpired, nats.ErrNkeysNotSupported):
		return diagnose.FixCredentials
	case diagnose.IsAny(err, nats.ErrSecureConnRequired, nats.ErrSecureConnWanted):
		return "client and server must agree on TLS"
	}
	return diagnose.TLSRemedy(err)
}

// describe words a check's error.
func describe(conn *nats.Conn, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, nats.ErrConnectionClosed) && conn.IsClosed() && remedy(err) == "" {
		err = fmt.Errorf("%w (it will not reopen: leave it open, with unlimited reconnects)", err)
	}
	return diagnose.Check(serverName(&conn.Opts), err, remedy, secrets(&conn.Opts)...)
}

func serverName(options *nats.Options) string {
	var hosts []string
	for _, server := range servers(options) {
		if u, err := parseServer(server); err == nil {
			hosts = append(hosts, u.Host)
		}
	}
	if len(hosts) == 0 {
		return "nats"
	}
	return "nats at " + strings.Join(hosts, ", ")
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

func secrets(options *nats.Options) []string {
	found := []string{options.Password, options.Token}
	for _, server := range servers(options) {
		if u, err := parseServer(server); err == nil {
			secret, hasPassword := u.User.Password()
			if !hasPassword {
				secret = u.User.Username() // a token
			}
			found = append(found, secret)
		}
	}
	return found
}
