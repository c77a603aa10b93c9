//go:build unix

package alerts_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/readyfx/readyfx/internal/lab/servers"
	"github.com/readyfx/readyfx/internal/long"
)

const (
	patience = time.Minute
	speedUp  = 60 // a minute of "for" takes a second
)

const prometheusConfig = `
global: {scrape_interval: 500ms, evaluation_interval: 500ms}
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: orders
    static_configs: [{targets: [%q, %q], labels: {name: pod, severity: low, phase: draining, source: k8s, impact: high}}]
`

func TestPrometheusSeesTwoReplicasLoseEverything(t *testing.T) {
	long.Test(t)
	prometheus, dir := servers.Program(t, "prometheus", "prometheus"), t.TempDir()
	binary := servers.Build(t, root+"examples/demo")

	t.Setenv("READYFX_OFF", "flags")
	first, typeFirst := startDemo(t, binary)
	second, typeSecond := startDemo(t, binary)
	enter := func(line string) { typeFirst(line); typeSecond(line) }

	config := filepath.Join(dir, "prometheus.yaml")
	must(t, os.WriteFile(config, fmt.Appendf(nil, prometheusConfig, first, second), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "alerts.yaml"), []byte(hastened(t)), 0o600))
	addr := servers.SteadyAddr(t)
	servers.Start(t, exec.Command(prometheus,
		"--config.file="+config, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+addr)).Await("ready to receive")

	await(t, "two sound replicas and no alert", func() bool {
		return len(query(t, addr, `readyfx_dependency_state{state="up"} == 1`)) == 4 &&
			len(query(t, addr, "job:readyfx_dependency_failing:count == 0")) == 3 && len(query(t, addr, "ALERTS")) == 0
	})

	enter("order") // its flags come from pins, which is in order while the flag service is Off
	enter("refuse all")
	var raised []series
	await(t, "both outages on both replicas, and no alert pending", func() bool {
		if len(query(t, addr, "job:readyfx_dependency_failing:count == 2")) != 2 {
			return false
		}
		raised = query(t, addr, "ALERTS")
		return len(raised) >= 2 && !slices.ContainsFunc(raised, func(s series) bool { return s.Metric.Alertstate != "firing" })
	})
	slices.SortFunc(raised, func(a, b series) int { return strings.Compare(a.Metric.Name, b.Metric.Name) })
	want := []series{
		{labels{Alertname: "ReadyfxDependencyDown", Alertstate: "firing", Job: "orders", Name: "events", Severity: "ticket"}},
		{labels{Alertname: "ReadyfxDependencyDown", Alertstate: "firing", Job: "orders", Name: "redis", Severity: "page"}},
	}
	if !slices.Equal(raised, want) {
		t.Errorf("alerts: %+v, want %+v", raised, want)
	}

	client := &http.Client{Timeout: patience}
	resp, err := client.Get("http://" + addr + "/api/v1/alerts")
	must(t, err)
	defer resp.Body.Close()
	alerts, err := io.ReadAll(resp.Body)
	must(t, err)
	if impact := "Without redis: Orders can be neither placed nor looked up."; !strings.Contains(string(alerts), impact) {
		t.Errorf("no alert says %q:\n%s", impact, alerts)
	}

	enter("mend all")
	await(t, "the alerts to resolve", func() bool { return len(query(t, addr, "ALERTS")) == 0 })
}

// startDemo runs one replica. It returns its admin address, and a way to type a command.
// When the test ends the replica is interrupted, and must exit with 0.
func startDemo(t *testing.T, binary string) (admin string, enter func(line string)) {
	t.Helper()
	cmd := exec.Command(binary, "-serve")
	keyboard, err := cmd.StdinPipe()
	must(t, err)
	demo := servers.Start(t, cmd)
	t.Cleanup(func() { must(t, demo.Stop(os.Interrupt)) })
	return demo.Await(`Status page: http://(\S+)/`)[1], func(line string) {
		_, err := fmt.Fprintln(keyboard, line)
		must(t, err)
	}
}

// hastened returns the rules with nothing changed but their "for".
func hastened(t *testing.T) string {
	const key = "for: "
	return regexp.MustCompile(`(?m)\b`+key+`\w+$`).ReplaceAllStringFunc(read(t, rulesFile), func(line string) string {
		wait, err := time.ParseDuration(line[len(key):])
		must(t, err)
		return fmt.Sprintf("%s%dms", key, (wait / speedUp).Milliseconds())
	})
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", patience, what)
		}
	}
}

type (
	series struct{ Metric labels }
	labels struct{ Alertname, Alertstate, Job, Instance, Name, Severity string }
)

func query(t *testing.T, addr, expr string) []series {
	t.Helper()
	client := &http.Client{Timeout: patience}
	resp, err := client.PostForm("http://"+addr+"/api/v1/query", map[string][]string{"query": {expr}})
	must(t, err)
	defer resp.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []series }
	}
	must(t, json.NewDecoder(resp.Body).Decode(&answer))
	if answer.Error != "" {
		t.Fatalf("%s: %s", expr, answer.Error)
	}
	return answer.Data.Result
}
