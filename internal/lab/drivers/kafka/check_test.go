//go:build long

package kafka_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/kafkadep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func TestTheCheckFollowsTheLeader(t *testing.T) {
	t.Parallel()
	c := newCluster(t, kfake.NumBrokers(2))
	conformance.Must(t, c.MoveTopicPartition(topic, 0, 1))
	driver := c.driver(topic)
	client := conformance.Open(t, driver)

	c.proxies[1].Refuse()
	conformance.WantError(t, driver.Check(patiently(t), client), "no leader can be reached", c.proxies[1].Addr())

	c.proxies[1].Restore()
	c.proxies[1].Freeze()
	conformance.Must(t, c.MoveTopicPartition(topic, 0, 0))
	conformance.Must(t, driver.Check(patiently(t), client))

	c.proxies[0].Freeze()
	if err := driver.Check(conformance.Within(t, conformance.Attempt), client); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with every broker frozen: %v", err)
	}
}

func TestSCRAMOverTLS(t *testing.T) {
	t.Parallel()
	certificate, roots := servers.LoopbackCertificate()
	c := newCluster(t, kfake.Superuser("SCRAM-SHA-256", servers.User, password))
	c.restart(func() { c.tls = &tls.Config{Certificates: []tls.Certificate{certificate}} })
	trusting := kgo.DialTLSConfig(&tls.Config{RootCAs: roots})
	as := func(password string) kgo.Opt {
		return kgo.SASL(scram.Auth{User: servers.User, Pass: password}.AsSha256Mechanism())
	}
	conformance.Must(t, write(patiently(t), conformance.Open(t, c.driverAs(trusting, as(password)))))
	conformance.WantMisconfigured(t, c.driverAs(trusting, as(password+"x")), "check the credentials")
	conformance.WantMisconfigured(t, c.driverAs(kgo.DialTLS(), as(password)), "trusted certificates")
}

func TestAMissingClientCertificateIsMisconfigured(t *testing.T) {
	t.Parallel()
	certificate, roots := servers.LoopbackCertificate()
	c := newCluster(t)
	c.restart(func() {
		c.tls = &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAnyClientCert}
	})
	conformance.WantMisconfigured(t, c.driver(topic, kgo.DialTLSConfig(&tls.Config{RootCAs: roots})), "check the client certificate")
}

// Kafka reads a TLS greeting as the size of a request, finds it too large, and hangs up. kfake has
// no such limit, so a listener stands in for it.
func TestTLSToAPlaintextBrokerIsAnOutageThatNamesTLS(t *testing.T) {
	t.Parallel()
	for name, read := range map[string]func(net.Conn){
		"closed": func(conn net.Conn) { _, _ = conn.Read(make([]byte, 1<<16)) },
		"reset":  func(conn net.Conn) { _, _ = io.ReadFull(conn, make([]byte, 4)) }, // the rest is unread
	} {
		t.Run(name, func(t *testing.T) {
			listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
			conformance.Must(t, err)
			defer listener.Close()
			go func() {
				for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
					read(conn)
					conn.Close()
				}
			}()
			addr := listener.Addr().String()
			handle, _ := conformance.Watch(t, kafkadep.Driver([]string{addr}, topic, kgo.DialTLS()))
			conformance.Eventually(t, "an error that names TLS", func() bool {
				return strings.Contains(fmt.Sprint(handle.Status().Err), "TLS")
			})
			status := handle.Status()
			conformance.WantError(t, status.Err, addr)
			if status.Misconfigured {
				t.Errorf("a proxy with no broker behind it would read the same: %v", status.Err)
			}
		})
	}
}

// kfake hangs up on a wrong password, where Kafka answers with a code.
func TestARejectionByCodeIsMisconfigured(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	rejectLogins(c.Cluster, "Invalid username or password")
	conformance.WantMisconfigured(t, c.driver(topic), "SASL_AUTHENTICATION_FAILED")
}

func TestThrottledLoginsDoNotFailACriticalStart(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	rejecting := rejectLogins(c.Cluster, throttled)
	var handle *deps.Handle[*kgo.Client]
	service := conformance.NewService(t, deps.Critical("events", conformance.Patience, c.driver(topic)), fx.Populate(&handle))
	started := make(chan error, 1)
	go func() { started <- service.Start() }()
	conformance.Eventually(t, "a throttled login", func() bool { return strings.Contains(fmt.Sprint(handle.Status().Err), "throttling logins") })
	rejecting.Store(false)
	conformance.Must(t, <-started)
}

// The login takes three round trips, and the answer a fourth.
func TestALoginMayOutlastACheck(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.proxies[0].Delay(conformance.Attempt / 2)
	handle, _ := conformance.Watch(t, c.driver(topic))
	conformance.Await(t, handle, deps.Up)
}

func TestARejectionMayOutlastACheck(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	rejectLogins(c.Cluster, "Invalid username or password")
	c.proxies[0].Delay(conformance.Attempt / 2)
	conformance.WantMisconfigured(t, c.driver(topic), "check the credentials")
}

func TestAForbiddenTopicIsMisconfigured(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: topic, Err: kerr.TopicAuthorizationFailed, Count: -1})
	conformance.WantMisconfigured(t, c.driver(topic), "describe the topic")
}

func TestAProvidedClientIsCheckedWithItsOwnCredentials(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	client, err := kgo.NewClient(kgo.SeedBrokers(c.ListenAddrs()...), login(password+"x"))
	conformance.Must(t, err)
	t.Cleanup(client.Close)
	conformance.WantMisconfigured(t, kafkadep.Provided(topic), "check the credentials", fx.Supply(client))
	conformance.WantMisconfigured(t, kafkadep.Provided(""), "topic is empty", fx.Supply(client))
}
