package main

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/readyfx/readyfx/internal/long"
)

var brief = effort{rounds: 1, dependencies: []int{1, 10}, overload: 200 * time.Millisecond}

// The figures of so short a run mean nothing, but each side must answer rightly.
func TestEverySectionRunsAndCleansUp(t *testing.T) {
	long.Test(t)
	targets := map[string]int{"idle": 4, "probe": 4, "start": 4, "calls": 4, "rpc": 4, "redis": 2, "sql": 4, "overload": 11, "wrap": 0, "flags": 8}
	for _, s := range sections {
		t.Run(s.name, func(t *testing.T) {
			defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
			var out strings.Builder
			r := &report{out: &out}
			if err := runSection(s, brief, r); err != nil {
				t.Fatal(err)
			}
			if text := out.String(); r.targets != targets[s.name] || strings.Contains(text, "NaN") || strings.Contains(text, "Inf") {
				t.Errorf("%d targets, want %d, each with a figure:\n%s", r.targets, targets[s.name], text)
			}
		})
	}
}

func TestAWrongAnswerVoidsTheMeasurement(t *testing.T) {
	cleaned := false
	err := runSection(section{measure: func(l *lab) {
		l.cleanup(func() { cleaned = true })
		l.race(together, l.inProcess(http.NotFoundHandler(), "/"), l.inProcess(http.HandlerFunc(routes), "/"))
	}}, brief, &report{out: io.Discard})
	if err == nil || !strings.Contains(err.Error(), "did not answer 200") || !cleaned {
		t.Errorf("got %v; cleaned up: %v", err, cleaned)
	}
}

func TestInterruptedTurnsDoNotMoveTheResult(t *testing.T) {
	replay := func(times ...float64) turn {
		return func() (next float64) {
			next, times = times[0], times[1:]
			return next
		}
	}
	var out strings.Builder
	l := &lab{report: &report{out: &out}}
	c := l.compare(5, replay(200, 9000, 200, 400, 200), replay(100, 100, 100, 200, 7000))
	l.cost("slow", c, atMost(1.25))
	l.speed("fast", c, atLeast(0.5))
	const want = "| slow | 200 ns | 100 ns | 2× (2–2) | ≤ 1.25, **missed** |\n" +
		"| fast | 200 ns | 100 ns | 0.5× as fast (0.5–0.5) | ≥ 0.5 |\n"
	if out.String() != want || l.misses != 1 {
		t.Errorf("%d misses in:\n%s", l.misses, &out)
	}
}

func TestABadChoiceOfSectionsIsRefused(t *testing.T) {
	for _, only := range []string{"(", "prboe"} {
		if err := run(io.Discard, only, brief); err == nil || !strings.Contains(err.Error(), "-only") {
			t.Errorf("-only %q gave %v", only, err)
		}
	}
}
