package lifecycle

import "net/http"

// Responses share these, so that a probe allocates nothing.
var (
	wordOK          = []byte("OK")
	wordStarting    = []byte("starting")
	wordUnready     = []byte("unready")
	wordDraining    = []byte("draining")
	wordStalled     = []byte("stalled")
	wordOverloaded  = []byte("overloaded")
	wordUnavailable = []byte("unavailable")

	valuePlainText = []string{"text/plain; charset=utf-8"}
	valueNoStore   = []string{"no-store"}
	valueClose     = []string{"close"}
	valueOneSecond = []string{"1"}
)

func (s *Service) liveness() (status int, word []byte) {
	if s.Live() {
		return http.StatusOK, wordOK
	}
	return http.StatusServiceUnavailable, wordStalled
}

func (s *Service) readiness(phase phase) (status int, word []byte) {
	switch {
	case phase.beforeServing():
		return http.StatusServiceUnavailable, wordStarting
	case phase == serving && s.ready():
		return http.StatusOK, wordOK
	case s.phase().stopBegun():
		return http.StatusServiceUnavailable, wordDraining
	}
	return http.StatusServiceUnavailable, wordUnready
}

func (s *Service) isProbe(r *http.Request) bool {
	return r.URL.Path == s.cfg.LivePath || r.URL.Path == s.cfg.ReadyPath
}

// answerProbe answers r and returns true if it asks for a probe, by any method:
// balancers also use HEAD and OPTIONS.
func (s *Service) answerProbe(w http.ResponseWriter, r *http.Request, phase phase) bool {
	var status int
	var word []byte
	switch r.URL.Path {
	case s.cfg.LivePath:
		status, word = s.liveness()
	case s.cfg.ReadyPath:
		status, word = s.readiness(phase)
	default:
		return false
	}
	w.Header()["X-App-Revision"] = s.revision
	writeWord(w, status, word)
	return true
}

func writeWord(w http.ResponseWriter, status int, word []byte) {
	header := w.Header()
	header["Content-Type"] = valuePlainText
	header["Cache-Control"] = valueNoStore
	w.WriteHeader(status)
	_, _ = w.Write(word) // A client that has gone needs no answer.
}
