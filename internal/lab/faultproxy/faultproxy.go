// Package faultproxy puts toxiproxy between a client and a server under test, and names the
// faults that drivers must survive.
package faultproxy

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"github.com/readyfx/readyfx/internal/lab/servers"
)

// Proxy forwards a free loopback port to a server. It is safe for concurrent use.
type Proxy struct {
	tb    testing.TB
	addr  string
	proxy *toxiproxy.Proxy

	mu        sync.Mutex
	thawed    chan struct{} // It is closed unless the proxy is frozen.
	refused   chan struct{} // Refuse closes and replaces it.
	failovers int
	cutReply  bool
	open      int
}

// Start returns a healthy proxy to upstream, which stops when the test ends.
func Start(tb testing.TB, upstream string) *Proxy {
	tb.Helper()
	api := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	p := &Proxy{tb: tb, addr: servers.SteadyAddr(tb), thawed: make(chan struct{}), refused: make(chan struct{})}
	p.proxy = toxiproxy.NewProxy(api, tb.Name(), p.addr, upstream)
	close(p.thawed)
	for _, stream := range []string{"upstream", "downstream"} {
		spec := fmt.Sprintf(`{"type": %q, "stream": %q}`, valveType, stream)
		toxic, err := p.proxy.Toxics.AddToxicJson(strings.NewReader(spec))
		if err != nil {
			tb.Fatalf("adding the %s toxic: %v", stream, err)
		}
		*toxic.Toxic.(*valve) = valve{proxy: p, replies: stream == "downstream"}
	}
	p.Restore()
	tb.Cleanup(p.Refuse)
	return p
}

// Addr returns the host and port for clients, which stay the same through every fault.
func (p *Proxy) Addr() string { return p.addr }

// Refuse closes every connection and refuses new ones, as a server that has exited does.
func (p *Proxy) Refuse() {
	p.proxy.Stop()
	p.thaw()
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.refused)
	p.refused = make(chan struct{})
}

// Freeze accepts connections and holds every byte, as a stopped process does. At boot it is a
// black hole.
func (p *Proxy) Freeze() {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.thawed:
		p.thawed = make(chan struct{})
	default:
	}
}

// Restore ends Refuse and Freeze. What was held is delivered.
func (p *Proxy) Restore() {
	p.tb.Helper()
	p.thaw()
	if err := p.proxy.Start(); err != nil && !errors.Is(err, toxiproxy.ErrProxyAlreadyStarted) {
		p.tb.Fatalf("starting the proxy: %v", err)
	}
}

// FailOver makes the open connections half-open for good, while new ones work.
func (p *Proxy) FailOver() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failovers++
}

// CutNextReply closes the connection that the server next writes to, and loses that reply.
func (p *Proxy) CutNextReply() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutReply = true
}

// Open returns the number of client connections. One closed during Freeze may count until Restore.
func (p *Proxy) Open() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.open
}

func (p *Proxy) thaw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.thawed:
	default:
		close(p.thawed)
	}
}
