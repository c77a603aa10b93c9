package main

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
)

const (
	requestTimeout = 10 * time.Second
	eventSubject   = "orders"
)

// A shop has the routes that all wirings share. Each answers with one word, which says what it did.
type shop struct {
	exec     func(ctx context.Context, sql string, args ...any) error
	publish  func(ctx context.Context, event []byte) error
	features *openfeature.Client
	worker   *worker
	refuse   func(http.ResponseWriter, error) bool // It may answer an error in place of the 500.
}

func (s shop) routes() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern, route := range map[string]func(context.Context, []byte) (string, error){
		"GET /catalog":  func(context.Context, []byte) (string, error) { return "catalog", nil },
		"POST /orders":  s.order,
		"GET /checkout": s.checkout,
		"GET /report":   s.report,
		"POST /jobs":    s.worker.submit,
	} {
		mux.Handle(pattern, s.handler(route))
	}
	return mux
}

func (s shop) handler(route func(context.Context, []byte) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Replica", *name)
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<10))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		switch word, err := route(ctx, body); {
		case err == nil:
			_, _ = io.WriteString(w, word) // The client counts what it misses.
		case s.refuse == nil || !s.refuse(w, err):
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}
}

// order needs the database. Its event is best effort.
func (s shop) order(ctx context.Context, item []byte) (string, error) {
	if err := s.exec(ctx, "insert into orders (item) values ($1)", string(item)); err != nil {
		return "", err
	}
	if s.publish(ctx, item) != nil {
		return "stored", nil
	}
	return "announced", nil
}

// checkout still has the default from before the flag was turned on for every user.
func (s shop) checkout(ctx context.Context, _ []byte) (string, error) {
	if s.features.Boolean(ctx, "new-checkout", false, openfeature.EvaluationContext{}) {
		return "current", nil
	}
	return "legacy", nil
}

// report holds a connection of the pool, as a slow query does.
func (s shop) report(ctx context.Context, _ []byte) (string, error) {
	return "report", s.exec(ctx, "select pg_sleep(1)")
}
