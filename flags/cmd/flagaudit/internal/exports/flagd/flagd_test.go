package flagd_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/flagd"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

func serving(value int) string {
	return fmt.Sprintf(`"state": "ENABLED", "defaultVariant": "v", "variants": {"v": %d}`, value)
}

func definition(key string, value int) string {
	return fmt.Sprintf(`{"flags": {%q: {%s}}}`, key, serving(value))
}

func featureFlag(namespace, name, spec string) string {
	return fmt.Sprintf(`{apiVersion: core.openfeature.dev/v1beta1, kind: FeatureFlag, metadata: {namespace: %q, name: %q}, spec: {flagSpec: %s}}`,
		namespace, name, spec)
}

func configMap(file, text string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: map}, data: {notes.txt: "{ variants", %q: %q}}`, file, text)
}

func stream(objects ...string) string { return "---\n" + strings.Join(objects, "\n---\n") }

const service = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: []}}`

var (
	flagSets = `{"metadata": {"flagSetId": "shop"}, "flags": [
		{"key": "a", ` + serving(1) + `}, {"key": "a", "metadata": {"flagSetId": "admin"}, ` + serving(2) + `}]}`
	disjoint   = stream(featureFlag("", "ui", definition("a", 1)), service, featureFlag("", "api", definition("b", 2)))
	namespaces = stream(featureFlag("test", "ui", definition("a", 1)), featureFlag("live", "ui", definition("a", 2)))
)

func TestRead(t *testing.T) {
	for _, c := range []struct{ name, text, flagSet, want string }{
		{"YAML", "flags:\n  a:\n    state: ENABLED\n    defaultVariant: on\n    variants: {on: true, off: false}", "", "a: one true"},
		{"disabled", `{"flags": {"a": {"state": "DISABLED", "defaultVariant": "v", "variants": {"v": 1}}}}`, "", "a: caller"},
		{"no default", `{"flags": {"a": {"state": "ENABLED", "defaultVariant": null, "variants": {"v": 1}}}}`, "", "a: caller"},
		{"the file's set", flagSets, "shop", "a: one 1"},
		{"a flag's own set", flagSets, "admin", "a: one 2"},
		{"disjoint resources", disjoint, "", "a: one 1; b: one 2"},
		{"one resource", disjoint, "api", "b: one 2"},
		{"one namespace", namespaces, "live/ui", "a: one 2"},
		{"ConfigMap", stream(configMap("anything", definition("a", 1))), "map", "a: one 1"},
		{"List", stream(`{apiVersion: v1, kind: List, items: [` + service + `,` + configMap("x.json", definition("a", 1)) + `]}`), "", "a: one 1"},
		{"typed list", stream(`{apiVersion: v1, kind: FeatureFlagList, items: [{spec: {flagSpec: ` + definition("a", 1) + `}}]}`), "", "a: one 1"},
	} {
		flags, err := readertest.Read(t, flagd.Format, c.text, exports.Options{FlagSet: c.flagSet})
		if got := readertest.Summary(flags); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v, want %s", c.name, got, err, c.want)
		}
	}
}

func TestVariantsShowADisabledFlagsType(t *testing.T) {
	flags, err := readertest.Read(t, flagd.Format, `{"flags": {"a": {"state": "DISABLED", "variants": {"y": 2.5, "x": 1}}}}`, exports.Options{})
	if got := flagvalue.Text(flags["a"].Variants); err != nil || got != "[1,2.5]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ text, flagSet, want string }{
		{flagSets, "", `several flag sets, ["admin" "shop"]`},
		{disjoint, "web", `no flag set "web", only ["api" "default" "ui"]`},
		{namespaces, "", `"a" is in both "test/ui" and "live/ui": choose one with --flag-set`},
		{`{"flags": [{"key": "a", ` + serving(1) + `}, {"key": "a", ` + serving(2) + `}]}`, "", `"a" appears twice`},
		{`{"flags": [{` + serving(1) + `}]}`, "", `entry 1 of "flags" has no key`},
		{`{"a": true}`, "", `no "flags" object`},
		{`{"flags": {"a": {"state": "disabled", "variants": {"v": 1}}}}`, "", `flag "a": "state" must be`},
		{`{"flags": {"a": {"state": "ENABLED"}}}`, "", `flag "a": it has no "variants"`},
		{`{"flags": {"a": {"state": "ENABLED", "variants": [1]}}}`, "", `flag "a": field "variants" cannot be`},
		{`{"flags": {"a": {"state": "ENABLED", "variants": {"v": 1}, "defaultVariant": "w"}}}`, "", "names none of its variants"},
		{`{"flags": {"a": {"state": "ENABLED", "variants": {"true": 1}, "defaultVariant": true}}}`, "", "put it in quotes"},
		{stream(configMap("a.flagd.json", `{"flags": {`)), "", `resource "map/a.flagd.json": line 1: the JSON is cut short`},
		{"apiVersion: core.openfeature.dev/v1beta1\nkind: FeatureFlag\nmetadata: {name: ui}", "", `resource "ui": it has no spec.flagSpec`},
	} {
		_, err := readertest.Read(t, flagd.Format, c.text, exports.Options{FlagSet: c.flagSet})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestSamples(t *testing.T) {
	for name, want := range map[string]map[string]string{
		"flagd/otel-demo.flagd.json":      {"productCatalogFailure": "one false", "loadGeneratorVUs": "one 5", "cartFailure": "one 0"},
		"flagd/testing-flags.json":        {"context-aware": "unknown", "timestamp-flag": "unknown", "targeting-key-flag": `varies "miss"`},
		"flagd/with-array-flags.json":     {"headerColor": `varies "#FF0000"`, "fibAlgo": `varies "recursive"`, "myFloatFlag": "one 1.23"},
		"flagd/no-default-variant.json":   {"myBoolFlag": "caller"},
		"flagd/null-default-variant.json": {"myBoolFlag": "caller"},

		"flagd-kubernetes/featureflag.yaml":           {"simple-flag": "one true"},
		"flagd-kubernetes/otel-demo-configmap.yaml":   {"adFailure": "one false"},
		"flagd-kubernetes/playground-end-to-end.yaml": {"hex-color": `varies "0d507b"`, "use-remote-fib-service": "one false"},
	} {
		flags, err := readertest.Read(t, flagd.Format, readertest.Sample(t, name), exports.Options{})
		for key, want := range want {
			if got := readertest.Describe(flags[key].Outcome); err != nil || got != want {
				t.Errorf("%s, %s: got %s, %v, want %s", name, key, got, err, want)
			}
		}
	}
}
