package grpcdep

import (
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/resolver"
)

// A reconnector moves a channel off a connection without ending the calls on it. gRPC does that only
// when a resolver replaces an address, so this one stands between the channel and its resolver, and
// changes an attribute of the address. The zero value is ready.
type reconnector struct {
	// current is nil unless the channel uses one of the wrapped resolvers. A channel that has been
	// idle builds its resolver anew.
	current atomic.Pointer[resolution]
}

// options must follow the user's, whose own resolvers then take precedence.
func (r *reconnector) options() []grpc.DialOption {
	var builders []resolver.Builder
	for _, scheme := range []string{"dns", "passthrough"} {
		if stock := resolver.Get(scheme); stock != nil {
			builders = append(builders, wrappedBuilder{stock, r})
		}
	}
	return []grpc.DialOption{grpc.WithResolvers(builders...)}
}

// reconnect replaces the connection to backend, or every connection if that is nil or unknown. If
// calls are being answered, it leaves a channel's only backend alone, which must be answering them.
func (r *reconnector) reconnect(backend net.Addr, callsAnswered bool) {
	if current := r.current.Load(); current != nil {
		current.reconnect(backend, callsAnswered)
	}
}

type wrappedBuilder struct {
	resolver.Builder
	owner *reconnector
}

func (b wrappedBuilder) Build(target resolver.Target, channel resolver.ClientConn, opts resolver.BuildOptions) (resolver.Resolver, error) {
	r := &resolution{ClientConn: channel}
	var err error
	if r.resolver, err = b.Builder.Build(target, r, opts); err != nil {
		return nil, err
	}
	b.owner.current.Store(r)
	return r.resolver, nil
}

// A resolution passes one resolver's results on to the channel.
type resolution struct {
	resolver.ClientConn
	resolver resolver.Resolver

	mu          sync.Mutex
	state       resolver.State
	generations map[string]int // It counts the reconnections to each address in state.
}

type generationKey struct{}

func (r *resolution) UpdateState(state resolver.State) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	addresses := slices.Clone(state.Addresses)
	for _, endpoint := range state.Endpoints {
		addresses = append(addresses, endpoint.Addresses...)
	}
	generations := make(map[string]int)
	for _, address := range addresses {
		generations[address.Addr] = r.generations[address.Addr]
	}
	r.state, r.generations = state, generations
	return r.publish()
}

func (r *resolution) reconnect(backend net.Addr, callsAnswered bool) {
	r.resolver.ResolveNow(resolver.ResolveNowOptions{}) // The name may have moved.
	r.mu.Lock()
	defer r.mu.Unlock()
	known := false
	if backend != nil {
		_, known = r.generations[backend.String()]
	}
	if len(r.generations) == 0 || callsAnswered && (!known || len(r.generations) == 1) {
		return
	}
	for address := range r.generations {
		if !known || address == backend.String() {
			r.generations[address]++
		}
	}
	_ = r.publish() // The error asks for a new resolution, which is under way.
}

// publish is called with r.mu held.
func (r *resolution) publish() error {
	state := r.state
	state.Addresses, state.Endpoints = r.marked(state.Addresses), slices.Clone(state.Endpoints)
	for i := range state.Endpoints {
		state.Endpoints[i].Addresses = r.marked(state.Endpoints[i].Addresses)
	}
	return r.ClientConn.UpdateState(state)
}

func (r *resolution) marked(addresses []resolver.Address) []resolver.Address {
	addresses = slices.Clone(addresses)
	for i, address := range addresses {
		if generation := r.generations[address.Addr]; generation > 0 {
			addresses[i].Attributes = address.Attributes.WithValue(generationKey{}, generation)
		}
	}
	return addresses
}
