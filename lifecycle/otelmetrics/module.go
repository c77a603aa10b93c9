// Package otelmetrics reports a service's health through an OpenTelemetry
// MeterProvider, with the names, labels and values of the admin port's /metrics.
//
// The instruments keep their Prometheus names, suffixes included, so the same
// alerts work however a pipeline translates names. They are all asynchronous:
// they cost a request nothing, and a collection calls no dependency.
package otelmetrics

import (
	"fmt"
	"reflect"

	"go.opentelemetry.io/otel/metric"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/caller"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/internal/watch"
)

// Module reports the readyfx_ metrics through the graph's P. It needs
// lifecycle.Module. For a provider that the graph builds, and for the global one:
//
//	otelmetrics.Module[*sdkmetric.MeterProvider]()
//	fx.Provide(otel.GetMeterProvider), otelmetrics.Module[metric.MeterProvider]()
//
// The series are there from the first moment of the start, so they show a start
// that is stuck, unless P itself is built from an Eager dependency.
//
// Module never flushes P or shuts it down. Do that in an OnStop hook, or after
// the stop: the last values stay for a minute, or until another application
// starts on P. Applications that run at the same time each need their own P.
func Module[P metric.MeterProvider]() fx.Option {
	line := caller.OfUser()
	return fx.Module("readyfx.otelmetrics",
		fx.Provide(func(in inputs[P]) (outputs, error) {
			if in.Registry == nil {
				return outputs{}, fmt.Errorf("otelmetrics.Module (%s) has no service to report: add lifecycle.Module to fx.New", line)
			}
			if isNil(in.Provider) {
				return outputs{}, fmt.Errorf("otelmetrics.Module (%s) got a nil %v: make its constructor return one, or a no-op provider", line, reflect.TypeFor[P]())
			}
			r := &reporter{provider: in.Provider, recorder: in.Registry.Recorder(), log: in.Registry.Log}
			return outputs{Reporter: r, Observer: status.Observer{Open: r.open, Close: r.close}}, nil
		}),
		fx.Invoke(func(*reporter) {}))
}

type inputs[P metric.MeterProvider] struct {
	fx.In
	Provider P
	// Registry is optional so that a missing lifecycle.Module gets our error, and not fx's.
	Registry *watch.Registry `optional:"true"`
}

type outputs struct {
	fx.Out
	Reporter *reporter
	Observer status.Observer `group:"readyfx.observers"`
}

func isNil(provider metric.MeterProvider) bool {
	value := reflect.ValueOf(provider)
	return provider == nil || value.Kind() == reflect.Pointer && value.IsNil()
}
