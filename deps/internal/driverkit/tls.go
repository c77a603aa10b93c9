package driverkit

import (
	"context"
	"crypto/tls"
	"net"
)

// Secure makes a client's TLS handshake on socket, and closes that if it fails. The certificate must
// be for the host of addr, unless config names another.
func Secure(ctx context.Context, socket net.Conn, addr string, config *tls.Config) (net.Conn, error) {
	if host, _, err := net.SplitHostPort(addr); err == nil && config.ServerName == "" {
		config = config.Clone()
		config.ServerName = host
	}
	conn := tls.Client(socket, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		socket.Close()
		return nil, err
	}
	return conn, nil
}
