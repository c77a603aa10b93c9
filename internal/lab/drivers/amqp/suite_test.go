//go:build long

package amqp_test

import (
	"context"
	"crypto/tls"
	"errors"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/readyfx/readyfx/deps/amqpdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func getFromMissingQueue(_ context.Context, conn *amqp.Connection) error {
	return onChannel(conn, func(channel *amqp.Channel) error {
		_, _, err := channel.Get("missing", true)
		return err
	})
}

func (b *broker) trusting(config *amqp.Config) {
	config.TLSClientConfig = &tls.Config{RootCAs: b.Roots}
}

// testCleanFaults leaves out Provided, whose constructor needs the broker, and which does not reconnect.
func (b *broker) testCleanFaults(t *testing.T) {
	conformance.Run(t, func(t *testing.T) conformance.Setup[*amqp.Connection] {
		proxy := conformance.Proxy(t, b.Addr)
		addr, secure := proxy.Addr(), servers.URL("amqps", b.TLSAddr)
		return conformance.Setup[*amqp.Connection]{
			Proxies: []*faultproxy.Proxy{proxy},
			Source:  amqpdep.Driver(url(addr)),
			Call:    ping, CallIgnoresContext: true,
			HalfOpenFor: 15 * time.Second,
			// The broker is shared, so testRestart has its real restart.
			Restart: func(meanwhile func()) { proxy.Refuse(); meanwhile(); proxy.Restore() },
			Saturate: func(conn *amqp.Connection) func() error {
				var held []*amqp.Channel
				for range 50 {
					channel, err := conn.Channel()
					conformance.Must(t, err)
					held = append(held, channel)
				}
				return func() (err error) {
					for _, channel := range held {
						err = errors.Join(err, channel.Qos(1, 0, false))
					}
					return err
				}
			},
			Benign: map[string]func(context.Context, *amqp.Connection) error{"missing queue": getFromMissingQueue},
			Misconfigured: map[string]conformance.Misconfiguration[*amqp.Connection]{
				"empty":          {Driver: amqpdep.Driver(" "), Says: "empty"},
				"malformed":      {Driver: amqpdep.Driver("amqp://app:hunter2/s3cret@" + addr), Says: "percent-encode"},
				"bad parameter":  {Driver: amqpdep.Driver(url(addr) + "?heartbeat=often"), Says: "heartbeat"},
				"wrong password": {Driver: amqpdep.Driver("amqp://app:hunter2@" + addr), Says: "check the credentials"},
				"by mechanism":   {Driver: amqpdep.Driver("amqp://app:hunter2@" + addr + "?auth_mechanism=amqplain"), Says: "check the credentials"},
				"bad mechanism":  {Driver: amqpdep.Driver(url(addr) + "?auth_mechanism=plane"), Says: "auth_mechanism"},
				"wrong vhost":    {Driver: amqpdep.Driver(url(addr) + "/missing"), Says: "check the virtual host"},
				"untrusted":      {Driver: amqpdep.Driver(secure), Says: "trusted certificates"},
				"missing file":   {Driver: amqpdep.Driver(secure + "?cacertfile=" + t.TempDir() + "/ca.pem"), Says: "check the files"},
				"no TLS":         {Driver: amqpdep.Driver(servers.URL("amqps", addr)), Says: "plaintext"},
				"recovery": {
					Driver: amqpdep.Driver(url(addr), func(c *amqp.Config) { c.Recovery = new(amqp.Recovery) }), Says: "remove it",
				},
			},
		}
	})
}
