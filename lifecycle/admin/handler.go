package admin

import (
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"path"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/readyfx/readyfx/internal/status"
)

// Handler answers GET and HEAD for the page, /status and /metrics. It goes by
// the last part of the path, so it can be mounted under any prefix that ends in
// a slash, with or without http.StripPrefix. [Module] provides it, and it is
// safe for concurrent use.
type Handler struct {
	recorder *status.Recorder
	metrics  http.Handler
	addr     atomic.Pointer[net.Addr]
}

func newHandler(recorder *status.Recorder, collector *Collector) *Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// One bad series must not take the others, and so every alert, with it.
	metrics := promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, Registry: registry})
	return &Handler{recorder: recorder, metrics: metrics}
}

// Addr returns the address of the admin port. It is nil until the start has
// begun, and if Config.Addr is empty.
func (h *Handler) Addr() net.Addr {
	if addr := h.addr.Load(); addr != nil {
		return *addr
	}
	return nil
}

// ServeHTTP implements http.Handler. The status is 200 whatever the service's health.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "read-only: use GET or HEAD", http.StatusMethodNotAllowed)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	switch _, last := path.Split(r.URL.Path); last {
	case "":
		if !redirectToSlash(w, r) {
			servePage(w, h.recorder.Snapshot())
		}
	case "status":
		h.serveStatus(w)
	case "metrics":
		h.metrics.ServeHTTP(w, r)
	default:
		notFound(w)
	}
}

// redirectToSlash turns /admin into /admin/ behind http.StripPrefix, or the page's
// links would lead out of the prefix. The target is relative, for a proxy's sake.
func redirectToSlash(w http.ResponseWriter, r *http.Request) (redirected bool) {
	asked, err := url.ParseRequestURI(r.RequestURI)
	if err != nil || r.URL.Path != "" {
		return false
	}
	_, last := path.Split(asked.EscapedPath())
	if last == "" {
		return false
	}
	w.Header().Set("Location", "./"+last+"/")
	w.WriteHeader(http.StatusFound)
	return true
}

func (h *Handler) serveStatus(w http.ResponseWriter) {
	body, err := json.MarshalIndent(h.recorder.Snapshot(), "", "  ")
	if err != nil {
		http.Error(w, "cannot encode the status: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(body, '\n')) // It fails only if the reader has gone.
}

func notFound(w http.ResponseWriter) {
	http.Error(w, "not found: the admin handler serves /, /status and /metrics, under a prefix that ends in a slash; the probes are on lifecycle.Config.Addr", http.StatusNotFound)
}
