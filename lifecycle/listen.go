package lifecycle

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"reflect"
	"time"

	"github.com/readyfx/readyfx/lifecycle/internal/httpdrain"
)

const (
	defaultReadHeaderTimeout = 10 * time.Second
	// A balancer should be the side that closes an idle connection, or it may send
	// a request into one that we are closing. Some keep theirs for ten minutes.
	defaultIdleTimeout = 11 * time.Minute
)

// setHandler gives the listener its routes.
func (s *Service) setHandler(h http.Handler) error {
	switch {
	case s.cfg.Addr == "":
		return errors.New("lifecycle.Serve has no listener, since lifecycle.Config.Addr is empty: set Addr, or drop Serve and put Service.Wrap in your own server")
	case isNilHandler(h):
		return fmt.Errorf("lifecycle.Serve got a nil handler (%T): make its constructor return one", h)
	case !s.handler.CompareAndSwap(nil, &h):
		return fmt.Errorf("lifecycle.Serve is used twice, for %T and %T: mount both on one router, or give one its own server with Service.Attach", *s.handler.Load(), h)
	}
	return nil
}

func isNilHandler(h http.Handler) bool {
	value := reflect.ValueOf(h)
	return h == nil || (value.Kind() == reflect.Pointer || value.Kind() == reflect.Func) && value.IsNil()
}

func (s *Service) route(w http.ResponseWriter, r *http.Request) {
	if h := s.handler.Load(); h != nil {
		(*h).ServeHTTP(w, r)
		return
	}
	s.noRoutes.Do(func() {
		s.log().Info("a request got 404, since only the probes are served: for routes, add lifecycle.Serve to fx.New")
	})
	http.NotFound(w, r)
}

// listen starts to answer on Config.Addr, if there is one. It is idempotent.
func (s *Service) listen() error {
	if s.cfg.Addr == "" || s.port.Load() != nil {
		return nil
	}
	configured := s.configuredServer()
	secure := configured.TLSConfig
	if secure != nil && len(secure.Certificates) == 0 && secure.GetCertificate == nil && secure.GetConfigForClient == nil {
		return errors.New("lifecycle.Config.Server set a TLSConfig without a certificate: set its Certificates or GetCertificate")
	}
	listener, err := net.Listen("tcp", s.cfg.Addr)
	if err != nil {
		return fmt.Errorf("cannot listen on lifecycle.Config.Addr %q: %w: free that address or choose another", s.cfg.Addr, err)
	}
	s.port.Store(httpdrain.Serve(listener.(*net.TCPListener), configured, httpdrain.Owner{
		IsProbe: s.isProbe, Log: s.log,
		Died: func(err error) { s.fail(fmt.Errorf("the listener on %s died: %w", listener.Addr(), err)) },
	}))
	s.log().Info("listening", "addr", listener.Addr().String(), "tls", secure != nil, "live", s.cfg.LivePath, "ready", s.cfg.ReadyPath, "revision", s.cfg.Revision)
	return nil
}

func (s *Service) configuredServer() *http.Server {
	routes := &wrappedHandler{service: s, next: http.HandlerFunc(s.route)}
	server := &http.Server{
		Addr:              s.cfg.Addr,
		Handler:           routes,
		ReadHeaderTimeout: defaultReadHeaderTimeout,
		IdleTimeout:       defaultIdleTimeout,
		ErrorLog:          slog.NewLogLogger(s.log().Handler(), slog.LevelWarn),
	}
	if s.cfg.Server != nil {
		s.cfg.Server(server)
	}
	if server.Handler != http.Handler(routes) {
		// The probes and the drain stay in front of the user's middleware.
		server.Handler = &wrappedHandler{service: s, next: orNotFound(server.Handler)}
	}
	return server
}
