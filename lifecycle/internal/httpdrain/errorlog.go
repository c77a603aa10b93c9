package httpdrain

import (
	"cmp"
	"log"
	"strings"
	"sync"
)

// errorLog passes a server's log lines on, except for the failed TLS handshakes of
// connections that sent no byte. Each TCP check of a balancer is one of those.
type errorLog struct {
	next *log.Logger
	// byAddr maps the remote address of each open TLS connection to its *conn.
	byAddr sync.Map
}

func (l *errorLog) Write(line []byte) (int, error) {
	if rest, ok := strings.CutPrefix(string(line), "http: TLS handshake error from "); ok {
		addr, _, _ := strings.Cut(rest, ": ")
		if c, ok := l.byAddr.Load(addr); ok && c.(*conn).reads.Load() == 0 {
			return len(line), nil
		}
	}
	cmp.Or(l.next, log.Default()).Print(string(line))
	return len(line), nil
}
