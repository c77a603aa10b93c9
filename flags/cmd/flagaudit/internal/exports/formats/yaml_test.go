package formats_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/formats"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
	"github.com/readyfx/readyfx/internal/long"
)

func TestYAMLIsReadAsItsServiceReadsIt(t *testing.T) {
	bare := func(key, variants, chosen string) string {
		return "flags: {" + key + ": {state: ENABLED, variants: {" + variants + "}, defaultVariant: " + chosen + "}}\n"
	}
	resource := func(name, spec string) string {
		return "apiVersion: core.openfeature.dev/v1beta1\nkind: FeatureFlag\nmetadata: {name: " + name + "}\nspec:\n  flagSpec:\n    " + spec
	}
	configMap := func(file string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n  flags.yaml: |\n    " + strings.ReplaceAll(file, "\n", "\n    ")
	}
	goff := func(key, value, more string) string {
		return key + ": {variations: {on: " + value + "}, defaultRule: {variation: on}" + more + "}\n"
	}
	const midnight = `f="2031-03-04T00:00:00Z"`
	for name, c := range map[string]struct{ text, want string }{
		"flagd's yes is a word":         {bare("f", "on: yes", "on"), `f="yes"`},
		"flagd's date is a time":        {bare("f", "a: 2031-03-04", "a"), midnight},
		"flagd's quoted date is text":   {bare("f", "a: '2031-03-04'", "a"), `f="2031-03-04"`},
		"flagd respells a key":          {bare("f", "True: 1", "'true'"), "f=1"},
		"flagd loads one document":      {bare("f", "a: 1", "a") + "---\n" + bare("g", "a: 2", "a"), "f=1"},
		"Kubernetes' no is a boolean":   {resource("r", bare("f", "a: no", "a")), "f=false"},
		"Kubernetes' quoted no":         {resource("r", bare("f", "a: 'no'", "a")), `f="no"`},
		"Kubernetes' key is a boolean":  {resource("r", bare("f", "on: 1", "'true'")), "f=1"},
		"Kubernetes' date is text":      {resource("r", bare("f", "a: 2031-03-04", "a")), `f="2031-03-04"`},
		"Kubernetes loads every one":    {resource("r", bare("f", "a: 1", "a")) + "---\n" + resource("s", bare("g", "a: 2", "a")), "f=1 g=2"},
		"a ConfigMap's file is flagd's": {configMap(bare("f", "a: [yes, 2031-03-04]", "a") + "---\n" + bare("g", "a: 2", "a")), `f=["yes","2031-03-04T00:00:00Z"]`},

		"goff's switch takes yes":      {goff("f", "1", ", disable: yes") + goff("g", "2", ", disable: Off"), "f=null g=2"},
		"goff's value does not":        {goff("f", "{disable: yes}", ""), `f={"disable":"yes"}`},
		"goff's flag may have any key": {goff("variations", "1", ", disable: yes"), "variations=null"},
		"goff's date is a time":        {goff("f", "2031-03-04", ""), midnight},
		"goff loads one document":      {goff("f", "1", "") + "---\n" + goff("g", "2", ""), "f=1"},

		"Flipt's switches take yes": {"flags:\n- {key: f, type: BOOLEAN_FLAG_TYPE, enabled: no, rollouts: [{threshold: {percentage: 100, value: yes}}]}\n" +
			"---\nflags:\n- {key: g, enabled: on, variants: [{key: yes, default: yes}]}", `f=true g="yes"`},
		"LaunchDarkly's is YAML 1.1": {"flagValues: {f: yes, g: 'yes'}\n---\nflagValues: {h: 1}", `f=true g="yes"`},
	} {
		flags, _, err := formats.Read([][]byte{[]byte(c.text)}, "", exports.Options{})
		var served []string
		for _, key := range slices.Sorted(maps.Keys(flags)) {
			served = append(served, key+"="+flagvalue.Text(flags[key].Value))
		}
		if got := strings.Join(served, " "); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v, want %s", name, got, err, c.want)
		}
	}

	for text, want := range map[string]string{
		"---\n---\n" + bare("f", "a: 1", "a"):                                   "first YAML document is empty",
		"flags:\n  f: {on: true, variations: [1], fallthrough: {variation: 0}}": `line 2: the service's YAML 1.1 reads the key on as true: write "on"`,
		goff("f", "1", ", disable: maybe"):                                      `field "disable" cannot be a string: write a boolean`,
		resource("r", bare("f", "on: 1", "on")):                                 `"defaultVariant" is not a string`,
	} {
		if _, _, err := formats.Read([][]byte{[]byte(text)}, "", exports.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestLaterDocumentsAreNotLeftOutInSilence(t *testing.T) {
	const file = "f: {variations: {a: 1}, defaultRule: {variation: a}}\n"
	var warnings []string
	opts := exports.Options{Warn: func(message string) { warnings = append(warnings, message) }}
	for _, text := range []string{file + "---\n", file + "---\n" + file} {
		if _, _, err := formats.Read([][]byte{[]byte(text)}, "", opts); err != nil {
			t.Fatal(err)
		}
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "only the first YAML document") {
		t.Errorf("got the warnings %q", warnings)
	}
}

func TestFilesInConfigMapsShareTheLimits(t *testing.T) {
	long.Test(t)
	wide := "[" + strings.Repeat("0,", 600_000) + "0]"
	for _, file := range []string{
		`{"flags": {"f": {"state": "ENABLED", "variants": {"a": %s}}}}`,
		`{"f": {"variations": {"a": %s}, "defaultRule": {"variation": "a"}}}`,
	} {
		configMap := fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "data": {"flags.json": %q}}`, fmt.Sprintf(file, wide))
		if _, _, err := formats.Read([][]byte{[]byte(configMap + configMap)}, "", exports.Options{}); !document.IsOverLimit(err) {
			t.Errorf("%s: got %v, want the limit", file, err)
		}
	}
}
