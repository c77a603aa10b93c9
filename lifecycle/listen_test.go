package lifecycle

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

func TestSetHandlerRefusals(t *testing.T) {
	serveWantError(t, serveNew(t, Config{}).setHandler(http.NewServeMux()), "Addr is empty", "Service.Wrap")
	svc := serveNew(t, Config{Addr: "127.0.0.1:0"})
	for _, h := range []http.Handler{nil, (*http.ServeMux)(nil), http.HandlerFunc(nil)} {
		serveWantError(t, svc.setHandler(h), "nil handler")
	}
	if err := svc.setHandler(http.NewServeMux()); err != nil {
		t.Fatal(err)
	}
	serveWantError(t, svc.setHandler(http.NotFoundHandler()), "twice", "*http.ServeMux")
}

func TestAForgottenServeIsLoggedOnce(t *testing.T) {
	svc := serveNew(t, Config{Addr: "127.0.0.1:0"})
	for range 2 {
		svc.route(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/orders", nil))
	}
	svc.wantLogged("add lifecycle.Serve", 1)
}

func TestListenRefusals(t *testing.T) {
	taken := serveOnLoopback(t, Config{}, serveRoute).Addr().String()
	svc := serveNew(t, Config{Addr: taken})
	serveWantError(t, svc.listen(), taken, "choose another")
	if svc.Addr() != nil {
		t.Errorf("Addr is %v without a listener", svc.Addr())
	}
	svc.finishInTime()

	svc = serveNew(t, Config{Addr: "127.0.0.1:0", Server: func(s *http.Server) { s.TLSConfig = &tls.Config{} }})
	serveWantError(t, svc.listen(), "without a certificate")
}

func TestServerKeepsTheUsersAdjustments(t *testing.T) {
	type key struct{}
	var sawState atomic.Bool
	shutDown := make(chan struct{}, 2)
	svc := serveOnLoopback(t, Config{MaxInFlight: 1, Server: func(s *http.Server) {
		if s.ReadHeaderTimeout <= 0 || s.IdleTimeout <= 0 {
			t.Errorf("default timeouts are %v and %v", s.ReadHeaderTimeout, s.IdleTimeout)
		}
		s.ConnState = func(net.Conn, http.ConnState) { sawState.Store(true) }
		s.ConnContext = func(ctx context.Context, _ net.Conn) context.Context { return context.WithValue(ctx, key{}, "value") }
		s.Handler = http.StripPrefix("/api", s.Handler)
		s.RegisterOnShutdown(func() { shutDown <- struct{}{} })
	}}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/orders" && r.Context().Value(key{}) == "value" {
			serveRoute(w, r)
		}
	})
	client := httpNewClient(t)
	if route, probe := httpGet(client, svc.url("/api/orders")), httpGet(client, svc.url("/readyz")); route.body != "route" || probe.body != "OK" || !sawState.Load() {
		t.Errorf("got %+v and %+v; ConnState was called: %v", route, probe, sawState.Load())
	}
	svc.finishInTime()
	serveReceive(t, shutDown)
	svc.wantLogged("addr="+svc.Addr().String(), 1)
}
