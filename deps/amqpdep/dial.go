package amqpdep

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// connectionTimeout is the library's default, which it does not export.
const connectionTimeout = 30 * time.Second

// broker is where and how a driver connects.
type broker struct {
	url  string // It never asks for TLS, which the driver sets up.
	addr string
	uri  amqp.URI
	opts []func(*amqp.Config)
	// logins are those that the library would take from the URL, where explainedLogin could not wrap them.
	logins []amqp.Authentication
}

func newBroker(url string, opts []func(*amqp.Config)) (*broker, error) {
	if _, err := serveraddr.ParseURL(url, "amqp", "amqps"); err != nil {
		return nil, err
	}
	uri, err := amqp.ParseURI(url)
	if err != nil {
		return nil, redact.Error(err, uri.Password)
	}
	b := &broker{url: "amqp" + url[len(uri.Scheme):], addr: net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)), uri: uri, opts: opts}
	if uri.AuthMechanism == nil {
		uri.AuthMechanism = []string{"PLAIN"}
	}
	known := map[string]amqp.Authentication{"PLAIN": uri.PlainAuth(), "AMQPLAIN": uri.AMQPlainAuth(), "EXTERNAL": new(amqp.ExternalAuth)}
	for _, name := range uri.AuthMechanism {
		login, ok := known[strings.ToUpper(name)]
		if !ok {
			return nil, errors.New("the URL's auth_mechanism is unknown: write plain, amqplain or external")
		}
		b.logins = append(b.logins, login)
	}
	return b, nil
}

// dial is amqp.DialConfig with a context.
func (b *broker) dial(ctx context.Context) (*monitor, error) {
	config := b.config()
	if config.Recovery != nil {
		return nil, deps.Misconfigured(errors.New("the options set Recovery: remove it, since the driver dials again by itself"))
	}
	m := &monitor{server: serverAt(b.addr), link: driverkit.Link{Login: b.login}}
	timeout := cmp.Or(time.Duration(max(b.uri.ConnectionTimeout, 0))*time.Millisecond, connectionTimeout)
	return m, m.link.Open(ctx, b.addr, timeout, config.Dial, func() (err error) {
		s := &socket{Conn: &m.link, link: &m.link, skip: greetingSize}
		if b.uri.Scheme == "amqps" {
			settings, err := tlsConfig(config.TLSClientConfig, b.uri)
			if err != nil {
				return err
			}
			if s.Conn, err = driverkit.Secure(ctx, &m.link, b.addr, settings); err != nil {
				return err
			}
		}
		config.Dial = func(string, string) (net.Conn, error) { return s, nil }
		m.conn, err = amqp.DialConfig(b.url, config)
		return err
	})
}

// config returns the settings for one dial, with copies of what the library writes to.
func (b *broker) config() amqp.Config {
	var config amqp.Config
	driverkit.Apply(&config, b.opts)
	if config.Properties = maps.Clone(config.Properties); len(config.Properties) == 0 {
		config.Properties = amqp.NewConnectionProperties()
	}
	if config.SASL == nil {
		config.SASL = b.logins
	}
	config.SASL = slices.Clone(config.SASL)
	for i, auth := range config.SASL {
		config.SASL[i] = &explainedLogin{auth, config.Properties}
	}
	return config
}

// login opens a connection and closes it again.
func (b *broker) login(ctx context.Context) error {
	m, err := b.dial(ctx)
	if err == nil {
		m.hangUp()
	}
	return diagnose.Check("the broker", err, remedy, b.uri.Password)
}

// explainedLogin asks RabbitMQ to say so if it rejects the login. Otherwise it hangs up, which the
// library cannot tell from a broker that is going down. The library overwrites the capabilities in
// the client's properties, and Response is its only hook between that and sending them.
type explainedLogin struct {
	auth       amqp.Authentication
	properties amqp.Table
}

func (e *explainedLogin) Mechanism() string { return e.auth.Mechanism() }

func (e *explainedLogin) Response() string {
	if capabilities, ok := e.properties["capabilities"].(amqp.Table); ok {
		capabilities["authentication_failure_close"] = true
	}
	return e.auth.Response()
}
