package mongodep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/dns"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"
	"go.uber.org/goleak"

	"github.com/readyfx/readyfx/internal/watch"
)

func TestMain(m *testing.M) {
	// No test may ask a real name server.
	dns.DefaultResolver.LookupTXT = func(string) ([]string, error) { return nil, nil }
	var lookups atomic.Int32
	dns.DefaultResolver.LookupSRV = func(_, _, name string) (string, []*net.SRV, error) {
		if name == "flaky.example.test" && lookups.Add(1)%2 == 1 {
			return "", []*net.SRV{{Target: "a.example.test.", Port: 1}}, nil
		}
		return "", nil, &net.DNSError{Name: name, Err: "server misbehaving"}
	}
	goleak.VerifyTestMain(m)
}

func TestFaultyURIsAreMisconfiguredAndNotQuoted(t *testing.T) {
	for uri, says := range map[string]string{
		" \n":                               "is empty",
		"app:hunter2@db":                    "must start with",
		"mongodb://":                        "at least 1 host",
		"mongodb://app:hunter2/shop":        "correct the URI",
		"mongodb://app:hunter2:x/shop":      "correct the URI",
		"mongodb://app:hunter2@db:99999":    "correct the URI",
		"mongodb://app:x@hunter2@db":        "unescaped @",
		"mongodb://app:x/hunter2@db":        "unescaped slash",
		"mongodb://app:%hunter2@db":         "password",
		"mongodb://db/?maxPoolSize=hunter2": "invalid",
		"mongodb://db/?x=%hunter2":          "correct the URI",
		"mongodb://a,b/?connect=direct":     "direct connection",
	} {
		_, err := Driver(uri).New()
		if text := fmt.Sprint(err); !watch.IsMisconfigured(err) || !strings.Contains(text, says) || strings.Contains(text, "hu") {
			t.Errorf("%q: got %v, want Misconfigured with %q", uri, err, says)
		}
	}
}

func TestConflictingOptionsAreMisconfigured(t *testing.T) {
	if _, err := Driver("mongodb://127.0.0.1:1/?maxPoolSize=1", options.Client().SetMinPoolSize(2)).New(); !watch.IsMisconfigured(err) {
		t.Errorf("got %v", err)
	}
}

func TestFailedLookupIsAnOutage(t *testing.T) {
	for _, host := range []string{"dead.example.test", "flaky.example.test"} {
		_, err := Driver("mongodb+srv://app:hunter2@"+host, options.Client().SetDialer(noNetwork{})).New()
		if err == nil || watch.IsMisconfigured(err) || !strings.Contains(err.Error(), "server misbehaving") {
			t.Errorf("%s: got %v", host, err)
		}
	}
}

type noNetwork struct{}

func (noNetwork) DialContext(context.Context, string, string) (net.Conn, error) {
	return nil, net.ErrClosed
}

// The library reports the cause only as part of a timeout.
func TestUntrustedCertificateIsMisconfigured(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	d := Driver("mongodb://app:hunter2@" + server.Listener.Addr().String() + "/?tls=true")
	client, err := d.New()
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); !watch.IsMisconfigured(err) && time.Now().Before(deadline); {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		err = d.Check(ctx, client)
		cancel()
	}
	if !watch.IsMisconfigured(err) || !strings.Contains(err.Error(), "trusted certificates") {
		t.Errorf("got %v", err)
	}
	if err := d.Close(t.Context(), client); err != nil {
		t.Error(err)
	}
}

func TestBenign(t *testing.T) {
	for want, errs := range map[bool][]error{
		true: {
			mongo.ErrNoDocuments, errors.New("the basket is empty"), context.Canceled,
			mongo.WriteException{WriteErrors: mongo.WriteErrors{{Code: 11000}}},
			mongo.CommandError{Code: 112, Labels: []string{"TransientTransactionError"}},
			mongo.CommandError{Code: 10107}, driver.Error{Code: unauthorized},
		},
		false: {
			context.DeadlineExceeded, mongo.ErrClientDisconnected, topology.ServerSelectionError{}, topology.WaitQueueTimeoutError{},
			topology.ConnectionError{Wrapped: driver.Error{Code: 8000}}, driver.Error{Message: "the pool was cleared"},
			mongo.CommandError{Labels: []string{"NetworkError"}}, mongo.CommandError{Code: 50}, driver.ErrDeadlineWouldBeExceeded,
			mongo.WriteException{WriteConcernError: &mongo.WriteConcernError{Code: 91}},
		},
	} {
		for _, err := range errs {
			if got := benign(fmt.Errorf("saving: %w", err)); got != want {
				t.Errorf("%#v: got %v", err, got)
			}
		}
	}
}

// Under deps.Replaces, the other module's OnStop hook may still disconnect the client.
func TestClosingADisconnectedClientIsNoError(t *testing.T) {
	// The server hangs up, since Disconnect can miss a handshake that is just beginning, and wait it out.
	server := httptest.NewUnstartedServer(nil)
	server.Config.ConnState = func(conn net.Conn, _ http.ConnState) { _ = conn.Close() }
	server.Start()
	defer server.Close()
	d := Driver("mongodb://" + server.Listener.Addr().String())
	client, err := d.New()
	if err != nil {
		t.Fatal(err)
	}
	if err := client.Disconnect(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := d.Close(t.Context(), client); err != nil {
		t.Error(err)
	}
}
