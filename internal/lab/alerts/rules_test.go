// Package alerts_test holds the alert rules to their own tests, to the metrics, to the
// runbook, and to a real Prometheus.
package alerts_test

import (
	"cmp"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/readyfx/readyfx/internal/lab/servers"
	"github.com/readyfx/readyfx/internal/status"
)

const (
	root       = "../../../"
	rulesFile  = root + "examples/deploy/alerts.yaml"
	testsFile  = root + "examples/deploy/alerts_test.yaml"
	runbook    = "docs/alerts.md"
	repository = "https://github.com/readyfx/readyfx/blob/main/"
)

type rule struct {
	Alert, Expr, For    string
	Labels, Annotations map[string]string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func rules(t *testing.T) (all []rule) {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	must(t, yaml.Unmarshal([]byte(read(t, rulesFile)), &file))
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	if len(all) == 0 {
		t.Fatalf("%s has no rules", rulesFile)
	}
	return all
}

func TestPromtool(t *testing.T) {
	promtool := servers.Program(t, "promtool", "prometheus")
	for _, args := range [][]string{{"check", "rules", "--lint-fatal", rulesFile}, {"test", "rules", testsFile}} {
		if output, err := exec.CommandContext(t.Context(), promtool, args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, output)
		}
	}
}

func TestEachAlertIsSeenToFire(t *testing.T) {
	tests := read(t, testsFile)
	for _, r := range rules(t) {
		if r.Alert != "" && !strings.Contains(tests, `labels: '{alertname="`+r.Alert+`"`) {
			t.Errorf("no test expects %s to fire", r.Alert)
		}
	}
}

var (
	selector = regexp.MustCompile(`(?:^|[^:\w])(readyfx_\w+)(?:\{([^}]*)\})?`)
	reading  = regexp.MustCompile(`instance:readyfx\{reading="(\w+)"`)
	matcher  = regexp.MustCompile(`(\w+)[=!~]+"([^"]*)"`)
)

// promtool's series are made up, so it would not notice a metric, label or state that is renamed.
func TestRulesSelectSeriesThatExist(t *testing.T) {
	service := &status.Snapshot{
		Dependencies: []status.Dependency{{Name: "flags"}},
		Flags:        &status.Flags{Answers: map[string]uint64{"static": 0, "provider": 0}, Pins: []status.Pin{{}}},
	}
	exported := map[string][]string{} // each metric's label=value pairs
	for _, metric := range status.Metrics {
		metric.Samples(service, func(_ float64, values ...string) {
			exported[metric.Name] = append(exported[metric.Name], "")
			for i, value := range values {
				exported[metric.Name] = append(exported[metric.Name], metric.Labels[i]+"="+value)
			}
		})
	}
	// A selector of a reading stands for one of the metric that the reading is taken from.
	readings := map[string]string{}
	for _, r := range rules(t) {
		if name := r.Labels["reading"]; name != "" {
			readings[name] = selector.FindStringSubmatch(r.Expr)[1]
		}
	}
	metricOf := func(text string) string {
		name := reading.FindStringSubmatch(text)[1]
		return cmp.Or(readings[name], "readyfx_no_reading_"+name) + "{"
	}
	for _, file := range []string{rulesFile, root + runbook} {
		selectors := selector.FindAllStringSubmatch(reading.ReplaceAllStringFunc(read(t, file), metricOf), -1)
		if len(selectors) == 0 {
			t.Errorf("%s names no metric", file)
		}
		for _, s := range selectors {
			pairs, found := exported[s[1]]
			if !found {
				t.Errorf("%s: there is no metric %s", file, s[1])
			}
			for _, m := range matcher.FindAllStringSubmatch(s[2], -1) {
				for value := range strings.SplitSeq(m[2], "|") {
					if !slices.Contains(pairs, m[1]+"="+value) {
						t.Errorf("%s: %s has no series with %s=%q", file, s[1], m[1], value)
					}
				}
			}
		}
	}
}

func TestEachAlertLinksToItsRunbookEntry(t *testing.T) {
	page, alerts := read(t, root+runbook), 0
	for _, r := range rules(t) {
		if r.Alert == "" {
			continue
		}
		alerts++
		anchor := "#" + strings.ToLower(r.Alert)
		if got, want := r.Annotations["runbook_url"], repository+runbook+anchor; got != want {
			t.Errorf("%s links to %q, want %q", r.Alert, got, want)
		}
		if !strings.Contains(page, "\n### "+r.Alert+"\n") {
			t.Errorf("%s has no heading %s", runbook, r.Alert)
		}
		if row := "(" + anchor + ") | " + r.For + " |"; !strings.Contains(page, row) {
			t.Errorf("the table in %s has no row with %q", runbook, row)
		}
	}
	if entries := strings.Count(page, "\n### Readyfx"); entries != alerts {
		t.Errorf("%s has %d entries for %d alerts", runbook, entries, alerts)
	}
}
