package diagnose

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/internal/watch"
)

func TestCheck(t *testing.T) {
	rejected := errors.New("QQ is wrong")
	remedy := func(err error) string { return map[error]string{rejected: FixCredentials}[err] }
	for _, test := range []struct {
		cause                  error
		want                   string
		misconfigured, timeout bool
	}{
		{io.EOF, "db: EOF", false, false},
		{rejected, "db: xxxxx is wrong (check the credentials)", true, false},
		{context.DeadlineExceeded, "db did not answer: context deadline exceeded", false, true},
		{&net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}, "db did not answer: read: i/o timeout", false, true},
		{&net.DNSError{Name: "db", Err: "timeout", IsTimeout: true}, "db did not answer: lookup db: timeout", false, true},
	} {
		err := Check("db", test.cause, remedy, "QQ")
		if err.Error() != test.want || !errors.Is(err, test.cause) {
			t.Errorf("got %q, want %q around its cause", err, test.want)
		}
		if watch.IsMisconfigured(err) != test.misconfigured || errors.Is(err, context.DeadlineExceeded) != test.timeout {
			t.Errorf("%v: want Misconfigured %v and timeout %v", err, test.misconfigured, test.timeout)
		}
	}
	if err := errors.Join(Check("db", nil, remedy), Name("db", nil)); err != nil {
		t.Errorf("nil became %v", err)
	}
}

// handshake returns crypto/tls's error for a server that answers its greeting with reply.
func handshake(t *testing.T, reply string) error {
	client, server := net.Pipe()
	defer client.Close()
	go func() {
		defer server.Close()
		if _, err := server.Read(make([]byte, 1<<16)); err == nil {
			_, _ = io.WriteString(server, reply) // the client may hang up first
		}
	}()
	return tls.Client(client, &tls.Config{ServerName: "db"}).HandshakeContext(t.Context())
}

func TestTLSRemedy(t *testing.T) {
	const alert, ownCertificate = "\x15\x03\x03\x00\x02\x02", "check the client certificate"
	for reply, want := range map[string]string{
		alert + "\x2a": ownCertificate, alert + "\x2b": ownCertificate, alert + "\x2c": ownCertificate,
		alert + "\x2d": ownCertificate, alert + "\x2e": ownCertificate, alert + "\x30": ownCertificate,
		alert + "\x74":         ownCertificate,
		"-ERR unknown command": "the server speaks plaintext",
		alert + "\x50":         "", // an internal error may pass
		"":                     "", // so may a proxy with no server behind it
	} {
		err := handshake(t, reply)
		if got := TLSRemedy(err); !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%v: got %q, want %q", err, got, want)
		}
	}
	if got := TLSRemedy(&tls.CertificateVerificationError{Err: io.EOF}); !strings.Contains(got, "trusted certificates") {
		t.Errorf("an untrusted certificate: got %q", got)
	}
}
