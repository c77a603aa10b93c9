// Package flagservice serves the one flag of the fleet's replica over OFREP.
package flagservice

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
)

// A Service keeps its address through a stop. It is not safe for concurrent use.
type Service struct {
	Addr   string
	server *httptest.Server
}

// Start listens on Addr.
func (s *Service) Start() error {
	listener, err := net.Listen("tcp", s.Addr)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /ofrep/v1/evaluate/flags/{key}", evaluate)
	s.server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: mux}}
	s.server.Start()
	return nil
}

// Stop closes the connections of a started service, and refuses new ones.
func (s *Service) Stop() { s.server.Close() }

func evaluate(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if key := r.PathValue("key"); key != "new-checkout" {
		w.WriteHeader(http.StatusNotFound)
		_ = json.NewEncoder(w).Encode(map[string]string{"key": key, "errorCode": "FLAG_NOT_FOUND"}) // The client may have left.
		return
	}
	fmt.Fprint(w, `{"key": "new-checkout", "value": true, "variant": "on", "reason": "STATIC"}`)
}
