package admin

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/readyfx/readyfx/internal/status"
)

// Collector is the prometheus.Collector of the readyfx_ metrics, for a registry
// of your own. It leaves out the Go and process metrics. [Module] provides it,
// and it is safe for concurrent use.
type Collector struct {
	recorder *status.Recorder
	descs    []*prometheus.Desc // There is one for each of status.Metrics.
}

func newCollector(recorder *status.Recorder) *Collector {
	c := &Collector{recorder: recorder}
	for _, metric := range status.Metrics {
		c.descs = append(c.descs, prometheus.NewDesc(metric.Name, metric.Help, metric.Labels, nil))
	}
	return c
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.descs {
		out <- desc
	}
}

// Collect implements prometheus.Collector. It calls no dependency.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	snapshot := c.recorder.Snapshot()
	for i, metric := range status.Metrics {
		kind := prometheus.GaugeValue
		if metric.Counter {
			kind = prometheus.CounterValue
		}
		metric.Samples(&snapshot, func(value float64, labels ...string) {
			out <- prometheus.MustNewConstMetric(c.descs[i], kind, value, labels...)
		})
	}
}
