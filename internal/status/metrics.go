package status

import (
	"strconv"
	"time"
	"unicode/utf8"
)

// Metric is one family of series. Prometheus and OpenTelemetry both get their
// metrics from [Metrics], so the two cannot differ.
type Metric struct {
	// Name is the Prometheus name, including suffixes such as _total.
	Name, Help string
	// Counter is false for a gauge.
	Counter bool
	Labels  []string
	samples func(*Snapshot, Emit)
}

// Emit takes one series, with a value for each of the metric's labels.
type Emit func(value float64, labels ...string)

// Samples emits the metric's series. Their labels are valid UTF-8.
func (m Metric) Samples(s *Snapshot, emit Emit) {
	m.samples(s, func(value float64, labels ...string) {
		for i, label := range labels {
			labels[i] = validLabel(label)
		}
		emit(value, labels...)
	})
}

// validLabel quotes invalid UTF-8. Replacing the bad bytes could give two names
// one label, and a repeated series fails a whole scrape.
func validLabel(label string) string {
	if utf8.ValidString(label) {
		return label
	}
	return strconv.Quote(label)
}

// Metrics lists every metric. Labels come from declarations and the pin file
// alone, and each series is there from the start.
var Metrics = []Metric{
	stateOfDependency("readyfx_dependency_state", "1 for the state that the dependency is in, else 0.",
		func(d *Dependency) string { return d.State }, "connecting", "up", "down", "off", "stopped"),
	stateOfDependency("readyfx_dependency_breaker_state", "1 for the state that the dependency's circuit is in, else 0.",
		func(d *Dependency) string { return d.Breaker }, "closed", "half-open", "open"),
	{
		Name: "readyfx_dependency_info", Help: "Always 1, with what customers lose without the dependency.", Labels: dependencyLabels("impact"),
		samples: func(s *Snapshot, emit Emit) {
			for _, d := range s.Dependencies {
				emit(1, d.labels(d.Loss())...)
			}
		},
	},
	ofDependency("readyfx_dependency_misconfigured", "1 if the dependency is down for a cause that waiting cannot repair.",
		func(d *Dependency) float64 { return oneIf(d.Misconfigured) }),
	ofDependency("readyfx_dependency_warning", "1 if the dependency is up, but in trouble.",
		func(d *Dependency) float64 { return oneIf(d.Warning != "") }),
	ofDependency("readyfx_dependency_consumers", "Functions given to Handle.Run that are running.",
		func(d *Dependency) float64 { return float64(d.Consumers) }),
	ofDependency("readyfx_dependency_last_check_timestamp_seconds", "When the last check ended, or 0.",
		func(d *Dependency) float64 { return unix(d.LastCheck) }),
	ofDependency("readyfx_dependency_last_success_timestamp_seconds", "When the dependency was last seen to work, or 0.",
		func(d *Dependency) float64 { return unix(d.LastUp) }),
	ofDependency("readyfx_dependency_check_duration_seconds", "How long the last check took, with any connecting.",
		func(d *Dependency) float64 { return float64(d.CheckTook) }),
	ofDependency("readyfx_dependency_check_within_seconds", "The longest that a working checker leaves between two results.",
		func(d *Dependency) float64 { return float64(d.CheckWithin) }),
	{
		Name: "readyfx_dependency_calls_total", Help: "Calls through the dependency's handle.",
		Counter: true, Labels: dependencyLabels("outcome"),
		samples: func(s *Snapshot, emit Emit) {
			for _, d := range s.Dependencies {
				emit(float64(d.Calls.Success), d.labels("success")...)
				emit(float64(d.Calls.Failure), d.labels("failure")...)
				emit(float64(d.Calls.Cancelled), d.labels("cancelled")...)
				emit(float64(d.Calls.Refused), d.labels("refused")...)
			}
		},
	},
	{
		Name: "readyfx_dependency_calls_shed_total", Help: "Those refused calls that the dependency had no room for.",
		Counter: true, Labels: dependencyLabels(),
		samples: func(s *Snapshot, emit Emit) {
			for _, d := range s.Dependencies {
				emit(float64(d.Calls.Shed), d.labels()...)
			}
		},
	},
	{
		Name: "readyfx_build_info", Help: "Always 1, with the revision that the probes report.", Labels: []string{"revision"},
		samples: func(s *Snapshot, emit Emit) { emit(1, s.Revision) },
	},
	{
		Name: "readyfx_phase", Help: "1 for the phase that the service is in, else 0.", Labels: []string{"phase"},
		samples: func(s *Snapshot, emit Emit) {
			for _, phase := range []Phase{Starting, Serving, Draining} {
				emit(oneIf(s.Phase == phase), string(phase))
			}
		},
	},
	ofService("readyfx_ready", "1 if the readiness probe passes.", func(s *Snapshot) float64 { return oneIf(s.Ready) }),
	ofService("readyfx_live", "1 if the liveness probe passes.", func(s *Snapshot) float64 { return oneIf(s.Live) }),
	ofService("readyfx_start_timestamp_seconds", "When the start began, or 0.", func(s *Snapshot) float64 { return unix(s.Started) }),
	ofService("readyfx_time_to_ready_seconds", "From the start until the service was first ready, or 0 until then.", (*Snapshot).timeToReady),
	ofService("readyfx_requests_in_flight", "Requests whose handlers are running.", func(s *Snapshot) float64 { return float64(s.InFlight) }),
	{
		Name: "readyfx_requests_shed_total", Help: "Requests refused above MaxInFlight.", Counter: true,
		samples: func(s *Snapshot, emit Emit) { emit(float64(s.Shed)) },
	},
	{
		Name: "readyfx_flag_answers_total", Help: "Flag evaluations, by where the answer came from.",
		Counter: true, Labels: []string{"source"},
		samples: ofFlags(func(f *Flags, emit Emit) {
			for source, count := range f.Answers {
				emit(float64(count), source)
			}
		}),
	},
	{
		Name: "readyfx_flag_drift", Help: "1 if the flag's latest live answer was the same for every user and differs from its pin.", Labels: []string{"key"},
		samples: ofFlags(func(f *Flags, emit Emit) {
			for _, pin := range f.Pins {
				emit(oneIf(pin.Drifts), pin.Key)
			}
		}),
	},
}

func ofService(name, help string, value func(*Snapshot) float64) Metric {
	return Metric{Name: name, Help: help, samples: func(s *Snapshot, emit Emit) { emit(value(s)) }}
}

func ofDependency(name, help string, value func(*Dependency) float64) Metric {
	return Metric{Name: name, Help: help, Labels: dependencyLabels(), samples: func(s *Snapshot, emit Emit) {
		for _, d := range s.Dependencies {
			emit(value(&d), d.labels()...)
		}
	}}
}

func stateOfDependency(name, help string, current func(*Dependency) string, states ...string) Metric {
	return Metric{Name: name, Help: help, Labels: dependencyLabels("state"), samples: func(s *Snapshot, emit Emit) {
		for _, d := range s.Dependencies {
			for _, state := range states {
				emit(oneIf(current(&d) == state), d.labels(state)...)
			}
		}
	}}
}

func ofFlags(samples func(*Flags, Emit)) func(*Snapshot, Emit) {
	return func(s *Snapshot, emit Emit) {
		if s.Flags != nil {
			samples(s.Flags, emit)
		}
	}
}

func dependencyLabels(more ...string) []string {
	return append([]string{"name", "class", "severity"}, more...)
}

func (d Dependency) labels(more ...string) []string {
	return append([]string{d.Name, d.Class, d.Severity}, more...)
}

// timeToReady is above zero once the service has been ready, even on a coarse clock.
func (s *Snapshot) timeToReady() float64 {
	if s.FirstReady.IsZero() {
		return 0
	}
	return max(s.FirstReady.Sub(s.Started), time.Nanosecond).Seconds()
}

func unix(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
