package faultproxy

import "github.com/Shopify/toxiproxy/v2/toxics"

const valveType = "valve"

func init() { toxics.Register(valveType, new(valve)) }

// valve is the toxic on each direction of each connection. The stock ones cannot tell old
// connections from new, and the timeout toxic closes its connections when it is removed.
type valve struct {
	proxy   *Proxy
	replies bool // It is set for the direction that carries the server's bytes.
}

// NewState records how many failovers came before the connection.
func (v *valve) NewState() any {
	v.proxy.mu.Lock()
	defer v.proxy.mu.Unlock()
	return v.proxy.failovers
}

// Pipe ignores the stub's Interrupt, since the chain of toxics never changes.
func (v *valve) Pipe(stub *toxics.ToxicStub) {
	defer stub.Close()
	if !v.replies {
		v.count(1)
		defer v.count(-1)
	}
	refused := v.nextRefusal()
	for chunk := range stub.Input {
		thawed, halfOpen, cut := v.faultsFor(stub.State.(int))
		<-thawed
		if cut {
			stub.Close()
		}
		if !halfOpen && !stub.Closed() {
			select {
			case stub.Output <- chunk:
			case <-refused: // toxiproxy stops reading Output when a write fails.
			}
		}
	}
}

func (v *valve) faultsFor(failoversBefore int) (thawed <-chan struct{}, halfOpen, cut bool) {
	p := v.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	if v.replies {
		cut, p.cutReply = p.cutReply, false
	}
	return p.thawed, failoversBefore < p.failovers, cut
}

func (v *valve) nextRefusal() <-chan struct{} {
	v.proxy.mu.Lock()
	defer v.proxy.mu.Unlock()
	return v.proxy.refused
}

func (v *valve) count(change int) {
	v.proxy.mu.Lock()
	defer v.proxy.mu.Unlock()
	v.proxy.open += change
}
