package main

import (
	"net/http"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/lifecycle"
)

// routes has a handler that only answers, and one that first watches its
// context, as any call to a database or another service does.
func routes(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/done" {
		select {
		case <-r.Context().Done():
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		default:
		}
	}
	w.WriteHeader(http.StatusOK)
}

func measureWrap(l *lab) {
	bare := http.HandlerFunc(routes)
	s := l.serve(fx.Supply(bare), lifecycle.Serve[http.HandlerFunc]())
	wrapped := s.Wrap(bare)
	bareURL, wrappedURL := l.listen(bare), l.listen(wrapped)

	for _, route := range []struct{ name, path string }{{"a request", "/"}, {"a request that uses `Done`", "/done"}} {
		without := l.allocations(l.overHTTP(bareURL + route.path))
		l.added("Allocations of "+route.name+", under `Serve`", l.allocations(l.overHTTP(s.url()+route.path)), without, noTarget)
		l.added("Allocations of "+route.name+", under `Wrap` in another server", l.allocations(l.overHTTP(wrappedURL+route.path)), without, noTarget)
	}
	for _, ld := range loads {
		l.cost(ld.of("`Wrap` in process"), l.race(ld, l.inProcess(wrapped, "/"), l.inProcess(bare, "/")), noTarget)
	}
	for _, ld := range loads {
		l.cost(ld.of("`Wrap` over HTTP, using `Done`"), l.race(ld, l.overHTTP(wrappedURL+"/done"), l.overHTTP(bareURL+"/done")), noTarget)
	}
	for _, ld := range loads {
		l.cost(ld.of("`Serve` over HTTP, using `Done`"), l.race(ld, l.overHTTP(s.url()+"/done"), l.overHTTP(bareURL+"/done")), noTarget)
	}
}
