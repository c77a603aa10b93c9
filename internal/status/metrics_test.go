package status

import (
	"maps"
	"strings"
	"testing"
	"time"
)

// aboveZero returns the series that are not 0, without the prefix of their names.
func aboveZero(t *testing.T, s Snapshot) map[string]float64 {
	series := map[string]float64{}
	for _, metric := range Metrics {
		metric.Samples(&s, func(value float64, labels ...string) {
			if len(labels) != len(metric.Labels) {
				t.Errorf("%s has the labels %q, and got %q", metric.Name, metric.Labels, labels)
			}
			if value != 0 {
				series[strings.Join(append([]string{strings.TrimPrefix(metric.Name, "readyfx_")}, labels...), " ")] = value
			}
		})
	}
	return series
}

func TestEachMetricReadsItsOwnField(t *testing.T) {
	got := aboveZero(t, Snapshot{
		Revision: "abc", Phase: Serving, Ready: true, InFlight: 7, Shed: 8,
		Started: time.Unix(100, 0), FirstReady: time.UnixMilli(102_500),
		Dependencies: []Dependency{{
			Name: "db", Class: "critical", Severity: "page", State: "down", Breaker: "half-open", Misconfigured: true, Impact: "No orders.",
			LastUp: time.Unix(110, 0), LastCheck: time.UnixMilli(120_250), CheckTook: 0.5, CheckWithin: 15,
			Calls: Calls{Success: 2, Failure: 3, Cancelled: 4, Refused: 5, Shed: 1},
		}, {Name: "bus", Class: "optional", Severity: "ticket", Warning: "calls are failing", Consumers: 6, Impact: "No mail."}},
		Flags: &Flags{Answers: map[string]uint64{"pin": 9}, Pins: []Pin{{Key: "same"}, {Key: "moved", Drifts: true}}},
	})
	want := map[string]float64{
		"build_info abc": 1, "phase serving": 1, "ready": 1, "requests_in_flight": 7, "requests_shed_total": 8,
		"start_timestamp_seconds": 100, "time_to_ready_seconds": 2.5, "flag_answers_total pin": 9, "flag_drift moved": 1,

		"dependency_state db critical page down":                     1,
		"dependency_breaker_state db critical page half-open":        1,
		"dependency_info db critical page No orders.":                1,
		"dependency_warning bus optional ticket":                     1,
		"dependency_info bus optional ticket No mail.":               1,
		"dependency_consumers bus optional ticket":                   6,
		"dependency_misconfigured db critical page":                  1,
		"dependency_last_success_timestamp_seconds db critical page": 110,
		"dependency_last_check_timestamp_seconds db critical page":   120.25,
		"dependency_check_duration_seconds db critical page":         0.5,
		"dependency_check_within_seconds db critical page":           15,
		"dependency_calls_total db critical page success":            2,
		"dependency_calls_total db critical page failure":            3,
		"dependency_calls_total db critical page cancelled":          4,
		"dependency_calls_total db critical page refused":            5,
		"dependency_calls_shed_total db critical page":               1,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestWhatHasNotHappenedIsZero(t *testing.T) {
	s := new(Recorder).Snapshot()
	s.Dependencies = []Dependency{{Name: "db", Impact: "No orders."}}
	if got, want := aboveZero(t, s), (map[string]float64{"build_info ": 1, "phase starting": 1, "live": 1, "dependency_info db   No orders.": 1}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	s.Started, s.FirstReady = s.Taken, s.Taken
	if aboveZero(t, s)["time_to_ready_seconds"] == 0 {
		t.Error("a start that took no time looks like one that is stuck")
	}
}
