package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"
)

const (
	readTimeout  = 10 * time.Second
	writeTimeout = 30 * time.Second
	// idleTimeout is longer than a usual scrape interval, so that a scraper keeps its connection.
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

// port is the server of Config.Addr.
type port struct {
	addr    string
	handler *Handler
	log     func() *slog.Logger

	server  *http.Server
	stopped chan struct{}
}

func (p *port) open() error {
	listener, err := net.Listen("tcp", p.addr)
	if err != nil {
		return fmt.Errorf("cannot listen on admin.Config.Addr %q: %w: give it a free host:port, apart from lifecycle.Config.Addr", p.addr, err)
	}
	addr := listener.Addr()
	p.handler.addr.Store(&addr)
	p.stopped = make(chan struct{})
	p.server = &http.Server{
		Handler:        http.HandlerFunc(p.serveAtRoot),
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       slog.NewLogLogger(p.log().Handler(), slog.LevelWarn),
	}
	p.log().Info("admin port is listening", "addr", addr.String())
	go func() {
		defer close(p.stopped)
		// Traffic does not need this port, so the service carries on without it.
		if err := p.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			p.log().Error("the admin port died", "addr", addr.String(), "error", err)
		}
	}()
	return nil
}

// serveAtRoot allows no prefix, or a probe of /health/ that came to the wrong port would pass.
func (p *port) serveAtRoot(w http.ResponseWriter, r *http.Request) {
	if strings.Count(r.URL.Path, "/") > 1 {
		notFound(w)
		return
	}
	p.handler.ServeHTTP(w, r)
}

func (p *port) close(ctx context.Context) {
	if p.server.Shutdown(ctx) != nil {
		_ = p.server.Close() // A slow reader must not hold up the stop.
	}
	<-p.stopped
}
