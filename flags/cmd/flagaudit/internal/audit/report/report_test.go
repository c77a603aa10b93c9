package report_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/report"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

var result = audit.Result{Flags: 12, Changing: 3, Targeted: 4, Unknown: 1, Unresolved: 2, Findings: []audit.Finding{{
	Rule: audit.FallbackDiffers, Level: audit.Error,
	Location: audit.Location{File: "my app/é#1.go", Line: 7, Column: 3}, Related: []audit.Location{{File: "a:pins.json", Line: 4}},
	Key: pointerTo("k"), Type: flagvalue.Int,
	Fallback: &audit.Fallback{Origin: audit.FromPin, Value: json.Number("9007199254740993")}, Production: pointerTo(exports.Caller()),
	Message: "{0} [a](b)", Remedy: "mend",
}, {
	Rule: audit.Unresolved, Level: audit.Warning, Location: audit.Location{File: "b.go", Line: 1}, Message: "m", Remedy: "r",
}}}

func compact(t *testing.T, write func(*bytes.Buffer) error) string {
	t.Helper()
	var written, out bytes.Buffer
	if err := write(&written); err != nil {
		t.Fatal(err)
	}
	if err := json.Compact(&out, written.Bytes()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestJSONShapes(t *testing.T) {
	sites := []callsites.Site{
		{File: "a.go", Line: 1, Key: "k", KeyKnown: true, Type: flagvalue.Boolean, Default: false, DefaultKnown: true},
		{File: "a.go", Line: 2, Unresolved: "why", Ignored: "so"},
	}
	flags := exports.Flags{"a": {Outcome: exports.One("<")}, "b": {Outcome: exports.Unknown("tie")}, "c": {Outcome: exports.Caller()}}
	for want, write := range map[string]func(*bytes.Buffer) error{
		`{"findings":[],"summary":{"flags":0,"changing":0,"unresolved":0,"errors":0,"warnings":0,"targeted":0,"unknown":0}}`: func(w *bytes.Buffer) error { return report.CheckJSON(w, audit.Result{}) },

		`{"findings":[{"rule":"fallback-differs","level":"error","file":"my app/é#1.go","line":7,"key":"k","type":"int",` +
			`"fallback":{"source":"pin","value":9007199254740993},"production":{"serves":"caller","value":null},` +
			`"message":"{0} [a](b)","remedy":"mend","related":[{"file":"a:pins.json","line":4}]},` +
			`{"rule":"unresolved","level":"warning","file":"b.go","line":1,"key":null,"type":null,"fallback":null,"production":null,` +
			`"message":"m","remedy":"r","related":[]}],` +
			`"summary":{"flags":12,"changing":3,"unresolved":2,"errors":1,"warnings":1,"targeted":4,"unknown":1}}`: func(w *bytes.Buffer) error { return report.CheckJSON(w, result) },

		`{"sites":[{"file":"a.go","line":1,"key":"k","type":"boolean","default":false},` +
			`{"file":"a.go","line":2,"key":null,"type":null,"default":null,"unresolved":"why","ignored":"so"}]}`: func(w *bytes.Buffer) error { return report.SitesJSON(w, sites) },

		`{"flags":{"a":{"serves":"one","value":"<"},"b":{"serves":"varies","value":null,"unknown":"tie"},"c":{"serves":"caller","value":null}}}`: func(w *bytes.Buffer) error { return report.ValuesJSON(w, flags) },
	} {
		if got := compact(t, write); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestSARIFOfACleanRun(t *testing.T) {
	if clean := compact(t, func(w *bytes.Buffer) error { return report.CheckSARIF(w, audit.Result{}, "") }); !strings.Contains(clean, `"results":[]`) {
		t.Errorf("a clean run must have empty results, not none: %s", clean)
	}
}

func TestCheckText(t *testing.T) {
	const want = `my app/é#1.go:7: error: {0} [a](b) [fallback-differs]
    mend
b.go:1: warning: m [unresolved]
    r

1 error, 1 warning
3 of 12 flags change behaviour if the flag service is unreachable; 4 more for targeted users only; 1 unknown; 2 unresolved sites
`
	var got strings.Builder
	if err := report.CheckText(&got, result); err != nil || got.String() != want {
		t.Errorf("got %v:\n%s", err, &got)
	}
}

func pointerTo[T any](value T) *T { return &value }
