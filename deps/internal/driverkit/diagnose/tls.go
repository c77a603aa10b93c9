package diagnose

import (
	"crypto/x509"
	"regexp"
	"strings"
)

// rejectedCertificate matches a peer's alert about a certificate. crypto/tls does not export its type.
var rejectedCertificate = regexp.MustCompile(`remote error: tls: (?:\w+ )?certificate`)

// TLSRemedy says what to change, if err is a TLS handshake's failure that waiting cannot repair.
// It goes by text, since gRPC keeps nothing else of a failed connection.
func TLSRemedy(err error) string {
	switch text := err.Error(); {
	case Has[x509.UnknownAuthorityError](err), // sslmode=verify-ca verifies by itself.
		strings.Contains(text, "tls: failed to verify certificate"):
		return "check the host name and the trusted certificates"
	case rejectedCertificate.MatchString(text):
		return "check the client certificate"
	case SpeaksPlaintext(err):
		return FixPlaintext("connect without TLS")
	}
	return ""
}

// SpeaksPlaintext reports whether a server answered a TLS handshake with something else.
func SpeaksPlaintext(err error) bool {
	return strings.Contains(err.Error(), "tls: first record does not look like a TLS handshake")
}

// FixPlaintext is the remedy for a server without TLS. otherwise says how a client does without.
func FixPlaintext(otherwise string) string {
	return "the server speaks plaintext: give it TLS, or " + otherwise
}
