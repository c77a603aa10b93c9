package driverkit

import "sync"

// Clients holds a driver's state for each open client, since one Driver value may serve several
// applications. The zero value is ready, and safe for concurrent use.
type Clients[C comparable, S any] struct {
	mu     sync.Mutex
	states map[C]*S
}

// Add records a new client's state.
func (c *Clients[C, S]) Add(client C, state *S) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.states == nil {
		c.states = make(map[C]*S)
	}
	c.states[client] = state
}

// Get returns a client's state, or nil if the client is closed or was built elsewhere.
func (c *Clients[C, S]) Get(client C) *S {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.states[client]
}

// Remove is Get, and forgets the client.
func (c *Clients[C, S]) Remove(client C) *S {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.states[client]
	delete(c.states, client)
	return state
}

// GetOrAdd is Get, and records the state that build returns if there is none.
func (c *Clients[C, S]) GetOrAdd(client C, build func() *S) *S {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.states == nil {
		c.states = make(map[C]*S)
	}
	if c.states[client] == nil {
		c.states[client] = build()
	}
	return c.states[client]
}
