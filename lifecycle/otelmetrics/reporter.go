package otelmetrics

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/readyfx/readyfx/internal/status"
)

// linger is how long a stopped application's values stay. Most programs shut their
// provider down in main, after the stop, and only that flush can export the final counts.
const linger = time.Minute

// lingering holds the stopped reporters that are still registered, as keys. A
// provider would add their counts to those of the next application.
var lingering sync.Map

// reporter is one application's registration with a provider.
type reporter struct {
	provider metric.MeterProvider
	recorder *status.Recorder
	log      func() *slog.Logger

	registration metric.Registration
	unregistered sync.Once
}

func (r *reporter) open() (err error) {
	for key := range lingering.Range {
		if stopped := key.(*reporter); stopped.reportsTo(r.provider) {
			stopped.unregister()
		}
	}
	if r.registration, err = register(r.provider, r.recorder); err != nil {
		return fmt.Errorf("otelmetrics.Module was refused by its MeterProvider: %w: check the provider's views", err)
	}
	return nil
}

func (r *reporter) close(context.Context) {
	lingering.Store(r, nil)
	time.AfterFunc(linger, r.unregister)
}

func (r *reporter) reportsTo(provider metric.MeterProvider) bool {
	return reflect.ValueOf(provider).Comparable() && r.provider == provider
}

func (r *reporter) unregister() {
	r.unregistered.Do(func() {
		if err := r.registration.Unregister(); err != nil {
			r.log().Warn("the MeterProvider goes on reporting a stopped application", "error", err)
		}
		lingering.Delete(r)
	})
}
