package flags

import (
	"context"
	"net/http"
)

// idleConnections is room for a service's concurrent evaluations, of which net/http's
// default of two would have most pay for a new connection within Config.Timeout.
const idleConnections = 64

// HTTPClient returns a client for a provider that takes one, such as OFREP's. Pass it
// the context of [Config.Provider]. The client has connections of its own, so that a
// new instance gets past those that a failover has left half-open, and it closes them
// when the instance is given up. It is safe for concurrent use.
//
// Its transport is a copy of http.DefaultTransport, unless the program has put one of
// another type there, which is then shared.
func HTTPClient(ctx context.Context) *http.Client {
	standard, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return &http.Client{}
	}
	transport := standard.Clone()
	transport.MaxIdleConnsPerHost = idleConnections
	context.AfterFunc(ctx, transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}
