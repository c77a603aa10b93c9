package servers

import (
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// SteadyPort returns a free TCP port that is the test's until it ends, also while its server is
// stopped. The port lies below those that the kernel hands out, and the UDP port of the same number
// is held as a claim that other test binaries see.
func SteadyPort(tb testing.TB) int {
	tb.Helper()
	var err error
	for range 100 {
		port := 10000 + rand.N(20000)
		if err = claim(tb, port); err == nil {
			return port
		}
	}
	tb.Fatalf("found no free port: %v", err)
	return 0
}

// SteadyAddr returns a loopback address with a [SteadyPort].
func SteadyAddr(tb testing.TB) string {
	tb.Helper()
	return loopback(SteadyPort(tb))
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func claim(tb testing.TB, port int) error {
	held, err := net.ListenPacket("udp", loopback(port))
	if err != nil {
		return err
	}
	tb.Cleanup(func() { held.Close() })

	defer holdForks()() // A child would keep the listener open until its exec.
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return err
	}
	return listener.Close()
}
