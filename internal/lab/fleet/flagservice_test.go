//go:build linux && long

package fleet_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

// A flagService serves one flag over OFREP, and keeps its address through a stop.
type flagService struct {
	t      *testing.T
	addr   string
	server *httptest.Server
}

func (s *flagService) start() {
	s.t.Helper()
	listener, err := net.Listen("tcp", s.addr)
	must(s.t, err)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /ofrep/v1/evaluate/flags/{key}", evaluate)
	s.server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: mux}}
	s.server.Start()
	s.t.Cleanup(s.server.Close)
}

func (s *flagService) stop() { s.server.Close() }

func evaluate(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if key := r.PathValue("key"); key != "new-checkout" {
		w.WriteHeader(http.StatusNotFound)
		_ = json.NewEncoder(w).Encode(map[string]string{"key": key, "errorCode": "FLAG_NOT_FOUND"}) // the client may have left
		return
	}
	fmt.Fprint(w, `{"key": "new-checkout", "value": true, "variant": "on", "reason": "STATIC"}`)
}
