package stage

import (
	"fmt"
	"strings"
	"sync"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// A Fault is what a Proxy does to its traffic.
type Fault string

// The faults that a Proxy can stage.
const (
	Healthy Fault = "healthy" // It passes everything.
	Cut     Fault = "cut"     // It drops its connections and refuses new ones.
	Silent  Fault = "silent"  // It keeps and accepts connections, and passes nothing.
)

// A Proxy stands before one server, on a port that it keeps through every
// fault. It is safe for concurrent use.
type Proxy struct {
	scheme, upstream string

	mu    sync.Mutex
	addr  string
	fault Fault
	link  *toxiproxy.Proxy // It is nil while the proxy is Cut.
}

// URL is the address to give to a client.
func (p *Proxy) URL() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.scheme + "://" + p.addr
}

// Fault returns the fault in force.
func (p *Proxy) Fault() Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.fault
}

// Set puts a fault in force. Connections that were silenced have lost data,
// so they are dropped when the silence ends.
func (p *Proxy) Set(fault Fault) error {
	p.mu.Lock()
	defer p.mu.Unlock()

	switch fault {
	case p.fault:
		return nil
	case Cut:
		p.cut()
		return nil
	case Healthy:
		p.cut()
		return p.listen()
	case Silent:
		return p.silence()
	default:
		return fmt.Errorf("unknown fault %q: use %s, %s or %s", fault, Healthy, Cut, Silent)
	}
}

func (p *Proxy) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
}

func (p *Proxy) cut() {
	if p.link != nil {
		p.link.Stop()
	}
	p.link, p.fault = nil, Cut
}

func (p *Proxy) listen() error {
	owner := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	link := toxiproxy.NewProxy(owner, p.scheme, p.addr, p.upstream)
	if err := link.Start(); err != nil {
		return fmt.Errorf("start the %s proxy: %w", p.scheme, err)
	}
	p.link, p.addr, p.fault = link, link.Listen, Healthy
	return nil
}

func (p *Proxy) silence() error {
	if p.link == nil {
		if err := p.listen(); err != nil {
			return err
		}
	}
	for _, stream := range []string{"upstream", "downstream"} {
		// With no duration, toxiproxy's timeout swallows data for good.
		toxic := fmt.Sprintf(`{"type": "timeout", "stream": %q}`, stream)
		if _, err := p.link.Toxics.AddToxicJson(strings.NewReader(toxic)); err != nil {
			return fmt.Errorf("silence the %s proxy: %w", p.scheme, err)
		}
	}
	p.fault = Silent
	return nil
}
