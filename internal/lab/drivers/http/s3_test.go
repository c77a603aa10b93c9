//go:build long

package http_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/httpdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
)

// An objectStore speaks as much of S3 as putting and getting an object takes.
type objectStore struct {
	objects             sync.Map
	overloaded, revoked atomic.Bool
	requests, unsigned  atomic.Int64
}

func (s *objectStore) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	fail := func(status int, code string) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, "<Error><Code>"+code+"</Code></Error>")
	}
	s.requests.Add(1)
	body, _ := io.ReadAll(r.Body)
	switch object, found := s.objects.Load(r.URL.Path); {
	case !strings.HasPrefix(r.Header.Get("Authorization"), "AWS4-HMAC-SHA256 Credential=test/"):
		s.unsigned.Add(1)
		fail(http.StatusForbidden, "AccessDenied")
	case s.revoked.Load():
		fail(http.StatusForbidden, "InvalidAccessKeyId")
	case strings.HasSuffix(r.URL.Path, "/private"):
		fail(http.StatusForbidden, "AccessDenied")
	case s.overloaded.Load():
		fail(http.StatusServiceUnavailable, "SlowDown")
	case r.Method == http.MethodPut:
		s.objects.Store(r.URL.Path, body)
	case found:
		_, _ = w.Write(object.([]byte))
	default:
		fail(http.StatusNotFound, "NoSuchKey")
	}
}

// A bucket is the real S3 client on a guarded passive dependency.
type bucket struct {
	*testing.T
	store  objectStore
	proxy  *faultproxy.Proxy
	client *s3.Client
	handle *deps.Handle[*http.Client]
}

func openBucket(t *testing.T) *bucket {
	t.Parallel()
	b := &bucket{T: t}
	b.proxy = conformance.Proxy(t, serve(t, &b.store))
	endpoint := "http://" + b.proxy.Addr()
	s := guarded(t, httpdep.Passive(endpoint), fx.Options())
	b.handle = s.Handle
	// The SDK's default configuration is never loaded, since it may ask a metadata service for credentials.
	b.client = s3.New(s3.Options{
		HTTPClient: s.Client, BaseEndpoint: &endpoint, Region: "loopback", UsePathStyle: true,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "test", SecretAccessKey: "test"}, nil
		}),
		Retryer: retry.AddWithMaxBackoffDelay(retry.NewStandard(), time.Millisecond),
	})
	b.awaitHealthy()
	t.Cleanup(func() {
		if n := b.store.unsigned.Load(); n > 0 {
			t.Errorf("the server got %d requests that were not the SDK's", n)
		}
	})
	return b
}

func (b *bucket) put() error {
	_, err := b.client.PutObject(conformance.Within(b.T, conformance.Patience),
		&s3.PutObjectInput{Bucket: new("shop"), Key: new("invoice"), Body: bytes.NewReader([]byte("42 euros"))})
	return err
}

func (b *bucket) get(key string) (string, error) {
	object, err := b.client.GetObject(conformance.Within(b.T, conformance.Patience), &s3.GetObjectInput{Bucket: new("shop"), Key: &key})
	if err != nil {
		return "", err
	}
	defer object.Body.Close()
	body, err := io.ReadAll(object.Body)
	return string(body), err
}

func (b *bucket) awaitHealthy() {
	b.Helper()
	conformance.Eventually(b.T, "health", func() bool { s := b.handle.Status(); return s.State == deps.Up && s.Warning == nil })
}

// awaitChecks waits for more checks than it takes to turn Down.
func (b *bucket) awaitChecks() {
	for range 5 {
		last := b.handle.Status().LastCheck
		conformance.Eventually(b.T, "a check", func() bool { return b.handle.Status().LastCheck.After(last) })
	}
}

func TestS3WorksAndAMissingKeyIsNoFault(t *testing.T) {
	b := openBucket(t)
	conformance.Must(t, b.put())
	for range 25 {
		if _, err := b.get("missing"); !errors.As(err, new(*types.NoSuchKey)) {
			t.Fatalf("got %v, want NoSuchKey", err)
		}
	}
	if got, err := b.get("invoice"); got != "42 euros" {
		t.Errorf("got %q and %v", got, err)
	}
	b.awaitChecks()
	if status := b.handle.Status(); status.State != deps.Up || status.Warning != nil || b.store.requests.Load() != 27 {
		t.Errorf("the status is %+v after %d requests, want healthy after 27", status, b.store.requests.Load())
	}
}

func TestS3WithARevokedKeyHasAWarningUntilACallSucceeds(t *testing.T) {
	b := openBucket(t)
	b.store.revoked.Store(true)
	for range 30 {
		conformance.WantError(t, b.put(), "InvalidAccessKeyId") // So none is refused.
	}
	b.awaitChecks()
	status := b.handle.Status()
	conformance.WantError(t, status.Warning, b.proxy.Addr(), "403 Forbidden", "credentials")
	if status.State != deps.Up || status.Breaker != breaker.Closed {
		t.Errorf("the status is %+v, want Up with a closed circuit", status)
	}

	b.store.revoked.Store(false)
	conformance.Must(t, b.put())
	conformance.Must(t, b.handle.Status().Warning)
}

func TestS3ObjectsThatAreDeniedAmongOthersRaiseNoWarning(t *testing.T) {
	b := openBucket(t)
	for range 5 {
		conformance.Must(t, b.put())
		for range 9 {
			_, err := b.get("private")
			conformance.WantError(t, err, "AccessDenied")
		}
		conformance.Must(t, b.handle.Status().Warning)
	}
}

func TestS3IsDownByItsCallsAloneAndATrialBringsItBack(t *testing.T) {
	b := openBucket(t)
	b.store.overloaded.Store(true)
	// Each check needs a failure of its own, and the circuit opens at the fifth.
	for range 3 {
		if b.handle.Status().State == deps.Down {
			t.Fatal("it was Down before the third failure")
		}
		_, err := b.client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: new("shop"), Key: new("invoice")},
			func(o *s3.Options) { o.Retryer = aws.NopRetryer{} })
		conformance.WantError(t, err, "SlowDown")
		b.awaitChecks()
	}
	conformance.WantError(t, conformance.Await(t, b.handle, deps.Down).Err, b.proxy.Addr(), "status 503")

	conformance.Eventually(t, "a refusal that the SDK does not retry", func() bool {
		err := b.put()
		return errors.Is(err, deps.ErrUnavailable) && !errors.As(err, new(*retry.MaxAttemptsError))
	})

	b.store.overloaded.Store(false)
	conformance.Eventually(t, "a call", func() bool { return b.put() == nil })
	b.awaitHealthy()
}

func TestS3ComesBackWithoutACall(t *testing.T) {
	b := openBucket(t)
	b.proxy.Refuse()
	conformance.WantError(t, b.put())
	conformance.WantError(t, conformance.Await(t, b.handle, deps.Down).Err, "refused")
	b.proxy.Restore()
	b.awaitHealthy()
	conformance.Must(t, b.put())
}

func TestAPassiveStartNeedsATrustedConnectionAndSendsNothing(t *testing.T) {
	t.Parallel()
	var store objectStore
	server := httptest.NewUnstartedServer(&store)
	server.EnableHTTP2, server.TLS = true, &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	conformance.WantMisconfigured(t, httpdep.Passive(server.URL), "trusted certificates")
	conformance.Must(t, conformance.NewService(t, deps.Critical("s3", conformance.Patience, httpdep.Passive(server.URL, trust))).Start())
	if n := store.requests.Load(); n > 0 {
		t.Errorf("the server got %d requests", n)
	}
}
