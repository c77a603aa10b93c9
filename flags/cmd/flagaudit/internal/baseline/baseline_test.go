package baseline_test

import (
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/baseline"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

//go:embed testdata/v1.json
var version1 string

type number = json.Number

func finding(rule audit.Rule, key string, t flagvalue.Type, fallback, production flagvalue.Value, file string) audit.Finding {
	served := exports.One(production)
	return audit.Finding{
		Rule: rule, Key: &key, Type: t, Location: audit.Location{File: file, Line: 7},
		Fallback: &audit.Fallback{Value: fallback}, Production: &served,
	}
}

func grpc(file string) audit.Finding {
	return finding(audit.FallbackDiffers, "use-grpc", flagvalue.Boolean, false, true, file)
}

// recorded returns the findings that testdata/v1.json stands for.
func recorded() []audit.Finding {
	const app, pins = "app/app.go", "pins.json"
	return []audit.Finding{
		grpc("cart/cart.go"), grpc(app), grpc(app),
		finding(audit.FallbackDiffers, `Team/é "a".b`, flagvalue.String, "", "Grüße <b>& 🎉", "my app/é.go"),
		finding(audit.FallbackDiffers, "tenant-id", flagvalue.Int, number("0"), number("9007199254740993"), app),
		finding(audit.FallbackDiffers, "limits", flagvalue.Object, nil, map[string]any{"burst": []any{number("1"), number("2.5"), nil}}, app),
		finding(audit.FlagType, "theme", flagvalue.Boolean, true, "dark", app),
		finding(audit.MissingKey, "", flagvalue.Float, number("0.5"), nil, app),
		finding(audit.MixedDefaults, "retries", flagvalue.Int, number("3"), nil, "cart/cart.go"),
		finding(audit.PinType, "retries", flagvalue.Int, number("3"), number("4"), app),
		finding(audit.StalePin, "spare", "", number("1"), number("2"), pins),
		finding(audit.StaticDiffers, "batch-size", "", number("200"), number("50"), pins),
		finding(audit.UnknownMajority, "split", flagvalue.String, "a", nil, app),
		finding(audit.UnusedPin, "old", "", true, false, pins),
		{Rule: audit.Unresolved, Type: flagvalue.Boolean, Location: audit.Location{File: "dynamic/dynamic.go"}},
	}
}

func apply(t *testing.T, file string, findings []audit.Finding) audit.Result {
	t.Helper()
	b, err := baseline.Parse([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return b.Apply(audit.Result{Findings: findings})
}

func TestVersion1IsFrozen(t *testing.T) {
	const want = "ca5c29d48fa72b1b04b74e5d3285de629dda20a7ec3c95369498b40c2cb912f1"
	if got := fmt.Sprintf("%x", sha256.Sum256([]byte(version1))); got != want {
		t.Error("testdata/v1.json has changed: restore it, and give a new version of the format a fixture of its own")
	}
}

func TestVersion1AcceptsItsFindingsWhereverTheyMove(t *testing.T) {
	moved := recorded()
	for i := range moved {
		moved[i].Location, moved[i].Message, moved[i].Sources = audit.Location{File: "new.go", Line: 100 - i}, "reworded", []string{"eu"}
	}
	for _, file := range []string{version1, "\ufeff" + strings.ReplaceAll(version1, "\n", "\r\n"), strings.Replace(version1, ":200,", ":2e2,", 1)} {
		for _, findings := range [][]audit.Finding{recorded(), moved} {
			if got := apply(t, file, findings); got.Findings != nil || *got.Baseline != (audit.BaselineCounts{Accepted: 15}) {
				t.Errorf("got %+v and %+v from\n%s", got.Findings, got.Baseline, file)
			}
		}
	}
}

func TestTheFileIsTheSameInAnyOrder(t *testing.T) {
	findings := recorded()
	for range 2 {
		if got, err := baseline.Of(findings).Marshal(); err != nil || string(got) != version1 {
			t.Errorf("got %s, %v", got, err)
		}
		slices.Reverse(findings)
	}
	empty, err := baseline.Of(nil).Marshal()
	if err != nil || len(apply(t, string(empty), findings).Findings) != len(findings) {
		t.Errorf("an empty baseline is %s, %v", empty, err)
	}
}

func TestWhatIsNew(t *testing.T) {
	for name, fresh := range map[string]audit.Finding{
		"one more call":     grpc("another.go"),
		"another key":       finding(audit.FallbackDiffers, "use-http", flagvalue.Boolean, false, true, "app/app.go"),
		"a changed value":   finding(audit.FallbackDiffers, "tenant-id", flagvalue.Int, number("0"), number("9007199254740992"), "app/app.go"),
		"a changed default": finding(audit.UnknownMajority, "split", flagvalue.String, "b", nil, "app/app.go"),
		"another rule":      finding(audit.MissingKey, "theme", flagvalue.Boolean, true, nil, "app/app.go"),
	} {
		if got := apply(t, version1, append([]audit.Finding{fresh}, recorded()...)); len(got.Findings) != 1 || got.Findings[0].Key != fresh.Key {
			t.Errorf("%s: got %+v", name, got.Findings)
		}
		if got := apply(t, version1, []audit.Finding{fresh}); name != "one more call" && (len(got.Findings) != 1 || got.Baseline.Gone != 15) {
			t.Errorf("%s, in place of the others: got %+v and %+v", name, got.Findings, got.Baseline)
		}
	}
}

func TestRefusals(t *testing.T) {
	for file, want := range map[string]string{
		"":            "not valid JSON",
		version1[:90]: "line 4: not valid JSON",
		strings.Replace(version1, "[\n", "[\n<<<<<<< HEAD\n", 1):         "line 4: not valid JSON",
		`{"version": 2, "accepted": {}}`:                                 "needs a later flagaudit",
		`{"version": 1, "flags": {}}`:                                    "not a baseline",
		`{"findings": []}`:                                               "not a baseline",
		`[]`:                                                             "not a baseline",
		`{"version": 1, "findings": [{"rule": "r"}]}`:                    `finding 1: it needs a "rule" and "files"`,
		`{"version": 1, "findings": [{"files": "a.go"}]}`:                `finding 1: a JSON string is out of place at "files"`,
		strings.Replace(version1, `"key":"limits"`, `"kye":"limits"`, 1): `finding 2: unknown field "kye"`,
		strings.Repeat(" ", baseline.MaxSize+1):                          "8 MiB",
	} {
		if _, err := baseline.Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", file, err, want)
		}
	}
}
