package lifecycle

import (
	"net/http"

	"github.com/readyfx/readyfx/lifecycle/internal/httpdrain"
)

// Wrap returns next with the probes, Config.MaxInFlight and the drain in front
// of it, for a server of your own. [Serve] does this by itself, and a request
// that passes through twice counts once. A nil next serves the probes alone.
//
// Until the start is over, other routes get 503. The drain waits for the
// requests that are running when its delay ends. Shutting the server down stays
// your job: use [Service.Attach] or an OnStop hook. Make the result the server's
// outermost handler; it is safe for concurrent use.
func (s *Service) Wrap(next http.Handler) http.Handler {
	s.wraps.Store(true)
	return &wrappedHandler{service: s, next: orNotFound(next)}
}

func orNotFound(h http.Handler) http.Handler {
	if h == nil {
		return http.NotFoundHandler()
	}
	return h
}

type wrappedHandler struct {
	service *Service
	next    http.Handler
}

func (h *wrappedHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s := h.service
	phase := s.phase()
	// Closing from our side would race with the client's next request. HTTP/2 is
	// left alone: there this header becomes a GOAWAY, which drops the streams that
	// cross it, again and again while the client reconnects to this replica.
	if phase.stopBegun() && r.ProtoMajor == 1 && (phase.neverServed() || !httpdrain.MayHijack(r) || s.isProbe(r)) {
		w.Header()["Connection"] = valueClose
	}
	switch {
	case s.answerProbe(w, r, phase):
	case phase.beforeServing():
		refuseRequest(w, wordStarting)
	case phase.neverServed():
		refuseRequest(w, wordDraining)
	default:
		h.serveRoute(w, r)
	}
}

func (h *wrappedHandler) serveRoute(w http.ResponseWriter, r *http.Request) {
	switch s := h.service; s.requests.Serve(w, r, h.next) {
	case httpdrain.Served:
	case httpdrain.TooLate:
		refuseRequest(w, wordDraining)
	case httpdrain.Overloaded:
		if reportIsDue := s.shed.add(); reportIsDue {
			s.reportShed()
		}
		refuseRequest(w, wordOverloaded)
	}
}

func refuseRequest(w http.ResponseWriter, word []byte) {
	w.Header()["Retry-After"] = valueOneSecond
	writeWord(w, http.StatusServiceUnavailable, word)
}
