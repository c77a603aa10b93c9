// Package faultproxy puts toxiproxy between a client and a server under test, and names the
// faults that drivers must survive.
package faultproxy

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/readyfx/readyfx/internal/lab/servers"
)

// Proxy forwards a free loopback port to a server. It is safe for concurrent use.
type Proxy struct {
	tb    testing.TB
	addr  string
	proxy *toxiproxy.Proxy

	mu        sync.Mutex
	upstream  string
	link      link
	changed   chan struct{} // Each change of link closes and replaces it.
	refused   chan struct{} // Refuse closes and replaces it.
	failovers int
	cutReply  bool
	open      int
	accepted  int
}

// link holds the faults that delay bytes and lose none. Its zero value is healthy.
type link struct {
	frozen            bool
	oneWay, login     time.Duration
	requests, replies *rate.Limiter // They are nil unless the link is narrow.
}

// Start returns a healthy proxy to upstream, which stops when the test ends.
func Start(tb testing.TB, upstream string) *Proxy {
	tb.Helper()
	p := &Proxy{tb: tb, addr: servers.SteadyAddr(tb), upstream: upstream, changed: make(chan struct{}), refused: make(chan struct{})}
	log := zerolog.New(io.Discard).Level(zerolog.InfoLevel).Hook(zerolog.HookFunc(p.beforeDial))
	api := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), log)
	p.proxy = toxiproxy.NewProxy(api, tb.Name(), p.addr, upstream)
	for _, stream := range []string{"upstream", "downstream"} {
		spec := fmt.Sprintf(`{"type": %q, "stream": %q}`, toxicType, stream)
		toxic, err := p.proxy.Toxics.AddToxicJson(strings.NewReader(spec))
		if err != nil {
			tb.Fatalf("adding the %s toxic: %v", stream, err)
		}
		*toxic.Toxic.(*direction) = direction{proxy: p, replies: stream == "downstream"}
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
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.refused)
	p.refused = make(chan struct{})
}

// Disconnect closes every connection, and goes on accepting new ones. Other faults stay.
func (p *Proxy) Disconnect() {
	p.tb.Helper()
	p.Refuse()
	p.listen()
}

// Freeze accepts connections and holds every byte, as a stopped process does. At boot it is a
// black hole, and with a later Restore it is a lossless stall.
func (p *Proxy) Freeze() { p.change(func(l *link) { l.frozen = true }) }

// Delay adds roundTrip to every exchange, half of it each way. Bytes in flight overlap, as on a
// long cable.
func (p *Proxy) Delay(roundTrip time.Duration) {
	p.change(func(l *link) { l.oneWay = roundTrip / 2 })
}

// Narrow limits each direction to bytesPerSecond, which all the connections share.
func (p *Proxy) Narrow(bytesPerSecond int) {
	limit := rate.Limit(bytesPerSecond)
	p.change(func(l *link) { l.requests, l.replies = rate.NewLimiter(limit, packet), rate.NewLimiter(limit, packet) })
}

// DelayLogins holds the bytes of each connection that opens from now on, until it is wait old.
func (p *Proxy) DelayLogins(wait time.Duration) { p.change(func(l *link) { l.login = wait }) }

// Restore ends Refuse, Freeze, Delay, Narrow and DelayLogins. What was held is delivered.
func (p *Proxy) Restore() {
	p.tb.Helper()
	p.change(func(l *link) { *l = link{} })
	p.listen()
}

// MoveTo sends new connections to another server, and leaves the open ones with theirs, as a
// changed DNS record does.
func (p *Proxy) MoveTo(upstream string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.upstream = upstream
}

// beforeDial carries out MoveTo. toxiproxy's own way to change the upstream closes every connection,
// and this log line is the only hook on the goroutine that reads the field, just before it does.
func (p *Proxy) beforeDial(_ *zerolog.Event, _ zerolog.Level, message string) {
	if message == "Accepted client" {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.proxy.Upstream = p.upstream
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

// Accepted returns the number of connections that clients have opened so far.
func (p *Proxy) Accepted() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.accepted
}

func (p *Proxy) change(edit func(*link)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit(&p.link)
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *Proxy) listen() {
	p.tb.Helper()
	if err := p.proxy.Start(); err != nil && !errors.Is(err, toxiproxy.ErrProxyAlreadyStarted) {
		p.tb.Fatalf("starting the proxy: %v", err)
	}
}
