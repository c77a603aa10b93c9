//go:build unix

package lifecycle_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	descriptorLimit = 256
	// longIdle is long enough for a connection to be closed when descriptors are short.
	longIdle = 2500 * time.Millisecond
)

func init() {
	if os.Getenv(childSceneVariable) == "few descriptors" {
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: descriptorLimit, Max: descriptorLimit}); err != nil {
			panic(err)
		}
	}
}

// keptConn is a client that never retries.
type keptConn struct {
	net.Conn
	replies *bufio.Reader
}

func dialKept(addr string) (keptConn, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return keptConn{}, err
	}
	return keptConn{conn, bufio.NewReader(conn)}, conn.SetDeadline(time.Now().Add(30 * time.Second))
}

const (
	getRoot      = "GET / HTTP/1.1\r\nHost: test\r\n\r\n"
	halfAnUpload = "POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 2\r\n\r\na"
)

// exchange reports whether the server has said that it closes the connection.
func (c keptConn) exchange(text string) (closing bool, err error) {
	if _, err := io.WriteString(c, text); err != nil {
		return false, err
	}
	resp, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return false, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return false, fmt.Errorf("got %s", resp.Status)
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return resp.Close, err
}

// startWithFewDescriptors returns a child that is ready, and its address.
func startWithFewDescriptors(t *testing.T) (*child, string) {
	c := startChild(t, "few descriptors")
	addr, _, _ := strings.Cut(c.await("listening addr="), " ")
	c.await("service is ready")
	return c, addr
}

// keep opens a connection, and sends text on it.
func (c *child) keep(addr, text string) keptConn {
	c.Helper()
	conn, err := dialKept(addr)
	c.must(err)
	c.Cleanup(func() { _ = conn.Close() })
	if strings.HasSuffix(text, "\r\n\r\n") {
		_, err = conn.exchange(text)
	} else {
		_, err = io.WriteString(conn, text)
	}
	c.must(err)
	return conn
}

func TestIdleConnectionsMakeRoomForProbes(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{"after a request": getRoot, "never used": ""} {
		t.Run(name, func(t *testing.T) {
			c, addr := startWithFewDescriptors(t)
			upload := c.keep(addr, halfAnUpload)
			longestIdle := c.keep(addr, getRoot)
			time.Sleep(longIdle)
			for range descriptorLimit + 50 {
				c.keep(addr, text)
			}
			c.keep(addr, "GET /livez HTTP/1.1\r\nHost: test\r\n\r\n")
			c.await("file descriptors are running out")
			if _, err := io.ReadAll(longestIdle.replies); err != nil {
				t.Errorf("the connection that was idle longest ended with %v, want a clean close", err)
			}
			_, err := upload.exchange("b")
			c.must(err)
		})
	}
}

func TestIdleConnectionsAreClosedBeforeTheLimitAndNoSooner(t *testing.T) {
	c, addr := startWithFewDescriptors(t)
	var conns []keptConn
	for range descriptorLimit - 50 {
		conns = append(conns, c.keep(addr, getRoot))
	}
	_, err := io.WriteString(conns[0], getRoot[:10])
	c.must(err)
	time.Sleep(longIdle)
	c.keep(addr, getRoot)
	_, err = conns[1].exchange(getRoot)
	c.must(err)

	for range 36 { // With the process's own, these stay below the limit.
		c.keep(addr, getRoot)
	}
	if _, err := io.ReadAll(conns[2].replies); err != nil {
		t.Errorf("the connection that was idle longest ended with %v, want a clean close", err)
	}
	for conn, rest := range map[keptConn]string{conns[0]: getRoot[10:], conns[1]: getRoot, conns[100]: getRoot} {
		_, err := conn.exchange(rest)
		c.must(err)
	}
}

func TestBusyConnectionsAreToldToMakeRoom(t *testing.T) {
	c, addr := startWithFewDescriptors(t)
	var uploads []keptConn
	for range descriptorLimit - 16 { // With the process's own, these leave few.
		uploads = append(uploads, c.keep(addr, halfAnUpload))
	}
	// Uploads whose handlers begin late may be told in its place, so it takes several tries.
	for tries, closing := 0, false; !closing; tries++ {
		if tries == 20 {
			t.Fatal("no busy connection was told to close")
		}
		busy, err := dialKept(addr)
		c.must(err)
		closing, err = busy.exchange(getRoot)
		c.must(errors.Join(err, busy.Close()))
	}
	for _, upload := range uploads {
		_, err := upload.exchange("b")
		c.must(err)
	}
}
