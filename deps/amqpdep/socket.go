package amqpdep

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"net"
	"os"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
)

// A connection begins with a greeting. Then each frame has a type, a channel and a size, its payload
// and an end byte. Only a publish has frames of content.
const (
	greetingSize, headerSize   = 8, 7
	contentHeader, contentBody = 2, 3
)

// socket tells the link of published bytes, for which the library has no hook. It must lie above
// TLS, so the driver sets that up itself. The library's writes never overlap.
type socket struct {
	net.Conn
	link   *driverkit.Link
	header []byte // It is the part of the next frame's header that has been written.
	skip   int    // So many bytes come before that header.
}

func (s *socket) Write(p []byte) (int, error) {
	rest := p
	for len(rest) > s.skip {
		s.header, rest, s.skip = append(s.header, rest[s.skip]), rest[s.skip+1:], 0
		if len(s.header) == headerSize {
			s.skip = int(binary.BigEndian.Uint32(s.header[3:])) + 1
			if s.header[0] == contentHeader || s.header[0] == contentBody {
				s.link.Published(headerSize + s.skip)
			}
			s.header = s.header[:0]
		}
	}
	s.skip -= len(rest)
	return s.Conn.Write(p)
}

// ConnectionState is what the connection's method of that name returns.
func (s *socket) ConnectionState() (state tls.ConnectionState) {
	if secure, ok := s.Conn.(*tls.Conn); ok {
		state = secure.ConnectionState()
	}
	return state
}

// tlsConfig returns the settings that the library would use for an amqps URL.
func tlsConfig(given *tls.Config, uri amqp.URI) (*tls.Config, error) {
	config := cmp.Or(given, &tls.Config{ServerName: uri.ServerName, MinVersion: tls.VersionTLS12})
	if given == nil && uri.CACertFile != "" {
		roots, err := os.ReadFile(uri.CACertFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(roots)
	}
	if given == nil && uri.CertFile != "" && uri.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(uri.CertFile, uri.KeyFile)
		config.Certificates = []tls.Certificate{certificate}
		return config, err
	}
	return config, nil
}
