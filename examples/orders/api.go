package orders

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"github.com/nats-io/nats.go"
	"github.com/open-feature/go-sdk/openfeature"
	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

type api struct {
	store  *deps.Handle[*redis.Client]
	events *deps.Handle[*nats.Conn]
	flags  *openfeature.Client
	log    *slog.Logger
}

func newAPI(store *deps.Handle[*redis.Client], events *deps.Handle[*nats.Conn], flags *openfeature.Client, log *slog.Logger) *api {
	return &api{store: store, events: events, flags: flags, log: log}
}

func newRouter(a *api) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /orders", a.place)
	mux.HandleFunc("GET /orders/{id}", a.show)
	return mux
}

func (a *api) place(w http.ResponseWriter, r *http.Request) {
	order, err := Accept(r.Context(), r.Body, a.flags)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}

	created, err := deps.Call(r.Context(), a.store, order.Save)
	if err != nil {
		a.storeFailed(w, err)
		return
	}
	if !created {
		http.Error(w, "an order with this id is already stored", http.StatusConflict)
		return
	}

	a.announce(r.Context(), order)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	_ = json.NewEncoder(w).Encode(order) // It fails only if the client has left.
}

func (a *api) show(w http.ResponseWriter, r *http.Request) {
	stored, err := deps.Call(r.Context(), a.store, func(ctx context.Context, store *redis.Client) ([]byte, error) {
		return store.HGet(ctx, Key, r.PathValue("id")).Bytes()
	})
	switch {
	case errors.Is(err, redis.Nil):
		http.NotFound(w, r)
	case err != nil:
		a.storeFailed(w, err)
	default:
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(append(stored, '\n'))
	}
}

// announce is best effort: the order stands without its event, and nothing is
// queued while NATS is away. Events that must arrive need an outbox.
func (a *api) announce(ctx context.Context, order Order) {
	err := a.events.Do(ctx, func(_ context.Context, conn *nats.Conn) error {
		event, err := order.MarshalBinary()
		if err != nil {
			return err
		}
		return conn.Publish(Subject, event)
	})
	// An outage is logged once by deps; a line for each order would bury it.
	if err != nil && !errors.Is(err, deps.ErrUnavailable) {
		a.log.Warn("order was not announced", "order", order.ID, "error", err)
	}
}

func (a *api) storeFailed(w http.ResponseWriter, err error) {
	if lifecycle.WriteUnavailable(w, err) {
		return
	}
	// The call was let through and failed, as the first few of an outage do. It
	// may have reached Redis, but the order's ID makes a retry harmless.
	a.log.Error("call to redis failed", "error", err)
	w.Header().Set("Retry-After", "1")
	http.Error(w, "the order store failed; try again", http.StatusServiceUnavailable)
}
