package otelmetrics

import (
	"context"
	"fmt"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/readyfx/readyfx/internal/status"
)

const scope = "github.com/readyfx/readyfx/lifecycle/otelmetrics"

// register has one callback observe every metric, so that a collection shows one moment.
func register(provider metric.MeterProvider, recorder *status.Recorder) (metric.Registration, error) {
	meter := provider.Meter(scope)
	instruments := make([]metric.Float64Observable, len(status.Metrics))
	observables := make([]metric.Observable, len(status.Metrics))
	for i, m := range status.Metrics {
		instrument, err := newInstrument(meter, m)
		if err != nil {
			return nil, fmt.Errorf("instrument %s: %w", m.Name, err)
		}
		instruments[i], observables[i] = instrument, instrument
	}
	return meter.RegisterCallback(func(_ context.Context, observer metric.Observer) error {
		snapshot := recorder.Snapshot()
		for i, m := range status.Metrics {
			m.Samples(&snapshot, func(value float64, labels ...string) {
				observer.ObserveFloat64(instruments[i], value, withLabels(m.Labels, labels))
			})
		}
		return nil
	}, observables...)
}

func newInstrument(meter metric.Meter, m status.Metric) (metric.Float64Observable, error) {
	unit := "" // With the unit "1", Prometheus exporters would append _ratio.
	if strings.HasSuffix(m.Name, "_seconds") {
		unit = "s"
	}
	if m.Counter {
		return meter.Float64ObservableCounter(m.Name, metric.WithDescription(m.Help), metric.WithUnit(unit))
	}
	return meter.Float64ObservableGauge(m.Name, metric.WithDescription(m.Help), metric.WithUnit(unit))
}

func withLabels(names, values []string) metric.ObserveOption {
	attributes := make([]attribute.KeyValue, len(names))
	for i, name := range names {
		attributes[i] = attribute.String(name, values[i])
	}
	return metric.WithAttributeSet(attribute.NewSet(attributes...))
}
