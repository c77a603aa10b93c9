package kube_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/readyfx/readyfx/lifecycle/drill/internal/kube"
)

// read saves the texts as a.yaml, b.yaml and so on. The test's own variable is GIVEN.
func read(t *testing.T, container string, texts ...string) ([]*kube.Container, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	var names []string
	for i, text := range texts {
		names = append(names, fmt.Sprintf("%c.yaml", 'a'+i))
		if err := os.WriteFile(names[i], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return kube.Read(names, container, func(name string) (string, bool) { return "given", name == "GIVEN" })
}

func readOne(t *testing.T, texts ...string) *kube.Container {
	t.Helper()
	containers, err := read(t, "", texts...)
	if err != nil || len(containers) != 1 {
		t.Fatalf("got %v, %v", containers, err)
	}
	return containers[0]
}

func pod(container string) string {
	return "kind: Pod\nspec:\n  containers:\n  - {name: shop, " + container + "}\n"
}

const (
	deployment = `kind: Deployment
metadata: {name: shop}
spec:
  template:
    spec:
      containers:
        - name: shop
          ports: [{name: http, containerPort: 8080}]
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 7
`
	podSpec = `{"containers": [{"name": "shop", "image": "\ud83d\ude00\/", "lifecycle": null,
	"livenessProbe": {"httpGet": {"path": "/livez", "port": 8080}, "periodSeconds": 7}}]}`
	jsonPod = `{"kind": "Pod",` + "\n" + `"spec": ` + podSpec + "}"
	helm    = `Pulled: example/shop:1
---
# Source: shop/templates/config.yaml {{ .Values.x }}
kind: ConfigMap
data: {alert: "{{ $labels.pod }} {{ .Values.y }}"}
---
---
kind: Pod
metadata: {annotations: {helm.sh/hook: test}}
spec: {containers: [{name: wget}]}
--- # a chore
kind: Job
spec: {template: {spec: {containers: [{name: migrate}]}}}
---
`
	anchors = `x-times: &times {periodSeconds: 7, initialDelaySeconds: 9}
x-loop: &loop {<<: *loop, periodSeconds: 1}
x-probe: &probe
  <<: [*times, *loop]
  initialDelaySeconds: 0
  httpGet: {path: /old, path: /livez, port: 8080}
kind: Pod
spec: {containers: [{name: shop, livenessProbe: *probe}]}
`
)

func TestEveryFormIsReadAlike(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(deployment)
	if err != nil {
		t.Fatal(err)
	}
	for name, tc := range map[string]struct {
		text string
		line int
	}{
		"plain":        {deployment, 10},
		"BOM and CRLF": {"\uFEFF" + strings.ReplaceAll(deployment, "\n", "\r\n"), 10},
		"joined files": {"\uFEFFkind: Service\n---\n\uFEFF" + deployment, 12},
		"UTF-16":       {utf16, 10},
		"Latin-1":      {"# caf\xe9\n" + deployment, 11},
		"Helm":         {helm + deployment, 24},
		"anchors":      {anchors, 6},
		"List":         {"&all\nkind: List\nitems:\n- *all\n- " + strings.ReplaceAll(deployment, "\n", "\n  "), 14},
		"JSON":         {jsonPod, 3},
		"JSON stream":  {`{"kind": "Service"}` + "\n" + jsonPod, 4},
		"typed list":   {`{"kind": "PodList", "items": [{"spec": ` + podSpec + "}]}", 2},
	} {
		t.Run(name, func(t *testing.T) {
			c := readOne(t, tc.text)
			p := c.Liveness
			got := fmt.Sprint(p.Action, " ", p.Target, " ", p.Port, p.InitialDelay, p.Period, p.FailureThreshold, c.Grace.Period, p.TargetAt)
			if want := fmt.Sprint("httpGet /livez 8080 0s 7s 3 30s a.yaml:", tc.line); got != want || c.Readiness != nil || c.PreStop != nil {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	changed := func(from, to string) string { return strings.Replace(deployment, from, to, 1) }
	const template = ": the file is an unrendered template"
	for _, tc := range []struct{ text, want string }{
		{"", "a.yaml: there is no workload"},
		{"kind: Kustomization\nresources: [a.yaml]", `a.yaml: there is no workload with containers, among the kinds ["Kustomization"]`},
		{"kind: Deployment\nspec: {replicas: 3}", "a.yaml: there is no workload"},
		{"{{- if .Values.enabled }}\n" + deployment + "{{- end }}", "a.yaml:1" + template},
		{changed("7", "{{ .Values.period }}"), "a.yaml:11" + template},
		{changed("{name: shop}", "\n  name: {{ include \"name\" . }}-api"), "a.yaml:3" + template},
		{changed("/livez", `"{{ .Values.path }}"`), "a.yaml:10" + template},
		{changed("7", "${PERIOD}"), "a.yaml:11" + template},
		{changed("7", `"7"`), `a.yaml:11: periodSeconds is the text "7", which the API server refuses: drop the quotes`},
		{changed("port: http", `port: "8080"`), `a.yaml:10: port is the text "8080"`},
		{changed("7", "7s"), `a.yaml:11: periodSeconds is "7s": write a whole number`},
		{changed("7", "-7"), `a.yaml:11: periodSeconds is "-7"`},
		{changed(", port: http", ""), "a.yaml:10: livenessProbe has no port"},
		{changed("httpGet", "httpget"), "a.yaml:9: livenessProbe has 0 actions"},
		{changed("httpGet", "grpc"), `a.yaml:10: livenessProbe names its port "http"`},
		{changed("[{name: http, containerPort: 8080}]", "8080"), "a.yaml:8: ports is not a list"},
		{changed("  template", "\ttemplate"), "a.yaml:4: the file is neither YAML nor JSON"},
		{pod("env: [{value: a}]"), `a.yaml:4: a variable has the name ""`},
	} {
		if containers, err := read(t, "", tc.text); containers != nil || err == nil || !strings.HasPrefix(err.Error(), tc.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want %s", err, tc.want)
		}
	}
	if _, err := kube.Read([]string{"missing.yaml"}, "", os.LookupEnv); err == nil || !strings.Contains(err.Error(), "missing.yaml") {
		t.Errorf("for a missing file, got %v", err)
	}
}

func TestChoosingTheContainer(t *testing.T) {
	const (
		sidecars = deployment + "        - name: logs\n      initContainers: [{name: migrate}, {name: proxy, restartPolicy: Always, livenessProbe: {exec: {}}}]\n"
		two      = deployment + "        - {name: proxy, readinessProbe: {exec: {}}}\n"
	)
	withDefault := strings.Replace(two, "    spec:", "    metadata: {annotations: {kubectl.kubernetes.io/default-container: proxy}}\n    spec:", 1)
	for _, tc := range []struct {
		container string
		texts     []string
		want      string
	}{
		{"", []string{sidecars}, `[container "shop" of Deployment "shop"] <nil>`},
		{"proxy", []string{sidecars}, `[container "proxy"`},
		{"", []string{withDefault}, `[container "proxy"`},
		{"", []string{deployment, pod("")}, `[container "shop" of Deployment "shop" container "shop" of Pod`},
		{"", []string{two}, `give drill.Container one of "shop" (a.yaml:7), "proxy" (a.yaml:12)`},
		{"", []string{deployment, "kind: Pod\nspec: {containers: [{name: worker}]}"}, `"worker" (b.yaml:2)`},
		{"migrate", []string{sidecars}, `no container is named "migrate"`},
	} {
		if got := fmt.Sprint(read(t, tc.container, tc.texts...)); !strings.Contains(got, tc.want) {
			t.Errorf("got %s, want %s", got, tc.want)
		}
	}
}

func TestEnvironment(t *testing.T) {
	env := readOne(t, pod(`envFrom: [{configMapRef: {name: settings}, prefix: X_}], env: [
    {name: A, value: "$(X_PORT) $(B) $$(X_PORT) $$$(X_PORT) $X_PORT $("},
    {name: B, valueFrom: {configMapKeyRef: {name: settings, key: PORT}}},
    {name: EMPTY},
    {name: X_PORT, valueFrom: {secretKeyRef: {name: settings, key: PORT}}},
    {name: URL, value: "db://$(X_PORT)"},
    {name: GIVEN, valueFrom: {secretKeyRef: {name: a, key: b}}},
    {name: C, value: "$(GIVEN)"}]`), "kind: ConfigMap\nmetadata: {name: settings}\ndata: {PORT: '80'}").Env
	want := map[string]string{"A": "80 $(B) $(X_PORT) $80 $X_PORT $(", "B": "80", "EMPTY": "", "GIVEN": "given", "C": "given"}
	if !maps.Equal(env.Values, want) || !slices.Equal(env.Unknown, []string{"URL", "X_PORT"}) || env.FromOtherConfigMap || env.FromSecret {
		t.Errorf("got %+v", env)
	}

	env = readOne(t, pod(`envFrom: [{secretRef: {name: a}}], env: [{name: A, value: "$(B)"}]`)).Env
	if !env.FromSecret || !slices.Equal(env.Unknown, []string{"A"}) {
		t.Errorf("with a Secret that may define B, got %+v", env)
	}
	env = readOne(t, pod(`env: [{name: A, value: a}`+strings.Repeat(`, {name: A, value: "$(A)$(A)"}`, 64)+"]")).Env
	if !slices.Equal(env.Unknown, []string{"A"}) {
		t.Errorf("a value that doubles 64 times is known: %v", env.Unknown)
	}
}

func TestPreStopSleep(t *testing.T) {
	for command, want := range map[string]time.Duration{
		`sleep, "5"`:                                           5 * time.Second,
		`/bin/busybox, sleep, 1m, "0.5"`:                       60500 * time.Millisecond,
		`/bin/sh, -c, "sleep 5s; kill 1"`:                      5 * time.Second,
		`bash, -ec, "touch /x && sleep $WAIT\nexec sleep '2'"`: 9 * time.Second,
		`sh, -c, "sleep 5 >/dev/null"`:                         5 * time.Second,
		`sh, -c, "sleep 50 &"`:                                 0,
		`sh, -c, "test -f /x || sleep 50"`:                     0,
		`sh, -c, "while test -f /x; do\nsleep 50\ndone"`:       0,
		`/shop, drain, sleep, "50"`:                            0,
		`sh, -c`:                                               0,
	} {
		c := readOne(t, pod(`env: [{name: WAIT, value: "7"}], lifecycle: {preStop: {exec: {command: [`+command+`]}}}`))
		if c.PreStop.Sleep != want {
			t.Errorf("%s sleeps for %v, want %v", command, c.PreStop.Sleep, want)
		}
	}
}
