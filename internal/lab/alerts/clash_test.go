package alerts_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/internal/lab/servers"
	"github.com/readyfx/readyfx/internal/long"
	"github.com/readyfx/readyfx/internal/status"
)

// misleading has, for each of our labels and some of the rules' own, a value that a rule
// would act on if it took the target's label for ours.
var misleading = map[string]string{
	"name": "flags", "class": "critical", "severity": "page", "state": "off", "outcome": "failure", "impact": "high",
	"phase": "draining", "source": "k8s", "key": "k", "revision": "r", "reading": "state", "dependency": "db",
}

var inputSeries = regexp.MustCompile(`(series: '\w+\{)(.*)(\}', values)`)

// scrapedFrom rewrites the tests' series as Prometheus stores them if each target has all
// the misleading labels. value gives a target's value for one of them.
func scrapedFrom(tests string, honorLabels bool, value func(label, instance string) string) string {
	instanceLabel := regexp.MustCompile(`instance="(\w+)"`)
	return inputSeries.ReplaceAllStringFunc(tests, func(line string) string {
		parts := inputSeries.FindStringSubmatch(line)
		labels, instance := parts[2], instanceLabel.FindStringSubmatch(line)[1]
		for _, label := range slices.Sorted(maps.Keys(misleading)) {
			if honorLabels && strings.Contains(labels, ","+label+"=") {
				continue
			}
			labels = strings.Replace(labels, ","+label+"=", ",exported_"+label+"=", 1) + fmt.Sprintf(",%s=%q", label, value(label, instance))
		}
		return parts[1] + labels + parts[3]
	})
}

func runRuleTests(t *testing.T, tests string) {
	t.Helper()
	promtool, dir := servers.Program(t, "promtool", "prometheus"), t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "alerts.yaml"), []byte(read(t, rulesFile)), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "tests.yaml"), []byte(tests), 0o600))
	if output, err := exec.CommandContext(t.Context(), promtool, "test", "rules", filepath.Join(dir, "tests.yaml")).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestEveryRuleHoldsIfTargetsHaveOurLabels(t *testing.T) {
	long.Test(t)
	for _, metric := range status.Metrics {
		for _, label := range metric.Labels {
			if misleading[label] == "" {
				t.Errorf("the label %s of %s is not tried: add it here, and to the rule instance:readyfx", label, metric.Name)
			}
		}
	}
	tests := read(t, testsFile)
	if all, found := strings.Count(tests, "{series:"), len(inputSeries.FindAllString(tests, -1)); found != all || all == 0 {
		t.Fatalf("%d of %d series would be rewritten", found, all)
	}
	same := func(label, _ string) string { return misleading[label] }
	for name, rewritten := range map[string]string{
		"the same on each replica": scrapedFrom(tests, false, same),
		"different on each":        scrapedFrom(tests, false, func(_, instance string) string { return "of-" + instance }),
		"with honor_labels":        scrapedFrom(tests, true, same),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runRuleTests(t, rewritten)
		})
	}
}

func TestATargetsLabelMayChange(t *testing.T) {
	runRuleTests(t, `
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'readyfx_dependency_state{job="j",instance="a",name="db",state="canary",exported_state="down"}', values: 1 1 stale}
      - {series: 'readyfx_dependency_state{job="j",instance="a",name="db",state="stable",exported_state="down"}', values: _ _ 1x5}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: [{labels: '{alertname="ReadyfxDependencyDown"}', value: 1}]
`)
}
