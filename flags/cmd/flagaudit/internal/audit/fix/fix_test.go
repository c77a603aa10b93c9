package fix

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/rewrite"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

func TestGoSource(t *testing.T) {
	type n = json.Number
	for _, tt := range []struct {
		value        flagvalue.Value
		goType, want string // an empty want is a refusal
	}{
		{true, "bool", "true"},
		{true, "string", ""},
		{"a\"\n`", "string", "\"a\\\"\\n`\""},
		{n("2e3"), "int", "2000"},
		{n("-128"), "int8", "-128"},
		{n("128"), "int8", ""},
		{n("-1"), "uint", ""},
		{n("1.5"), "int64", ""},
		{n("9007199254740993"), "int64", "9007199254740993"},
		{n("9007199254740993"), "float64", ""},
		{n("2"), "float64", "2.0"},
		{n("2"), "any", "2.0"},
		{n("1e30"), "float64", "1e+30"},
		{n("0.5"), "float32", "0.5"},
		{n("0.1"), "float32", ""},
		{[]any{}, "map[string]any", ""},
		{map[string]any{"b": []any{n("1"), nil}, "a": n("0.5")}, "map[string]any", `map[string]any{"a": 0.5, "b": []any{1.0, nil}}`},
		{[]any{n("9007199254740992"), n("-9007199254740993")}, "any", `[]any{9007199254740992.0, int64(-9007199254740993)}`},
	} {
		got, err := goSource(tt.value, flagvalue.Float, callsites.Literal{GoType: tt.goType})
		if got != tt.want || (err != nil) != (tt.want == "") {
			t.Errorf("%v as %s: got %q, %v; want %q", tt.value, tt.goType, got, err, tt.want)
		}
	}
}

const code = "\ufeffa := `x\r\ny`\r\nb  :=  \"old\" // é\r\n"

func newFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "a.go")
	if err := os.WriteFile(path, []byte(code), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func finding(path, text string, to flagvalue.Value) audit.Finding {
	start := strings.Index(code, text)
	return audit.Finding{
		Key: pointerTo("k"), Type: flagvalue.String, Fallback: &audit.Fallback{}, Production: pointerTo(exports.One(to)),
		Literal: &callsites.Literal{File: path, Start: start, End: start + len(text), Text: text, GoType: "string"},
	}
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestApplyKeepsOtherBytes(t *testing.T) {
	path := newFile(t)
	edits, err := Apply([]audit.Finding{finding(path, `"old"`, "new"), finding(path, "`x\r\ny`", "z"), finding(path, `"old"`, "new")}, nil)
	if err != nil || len(edits) != 2 || edits[0].Line != 1 || edits[1].Line != 3 {
		t.Errorf("got %+v, %v", edits, err)
	}
	wantFile(t, path, "\ufeffa := \"z\"\r\nb  :=  \"new\" // é\r\n")
}

func TestApplyRefusesALiteralThatNeedsTwoValues(t *testing.T) {
	path := newFile(t)
	edits, err := Apply([]audit.Finding{finding(path, `"old"`, "one"), finding(path, `"old"`, "two")}, nil)
	if err != nil || len(edits) != 1 || edits[0].Refused == nil {
		t.Errorf("got %+v, %v", edits, err)
	}
	wantFile(t, path, code)
}

func TestApplyWritesNothingIfAFileHasChanged(t *testing.T) {
	for _, now := range []string{"", "\n" + code} {
		first, second := newFile(t), newFile(t)
		if err := os.WriteFile(second, []byte(now), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Apply([]audit.Finding{finding(first, `"old"`, "new"), finding(second, `"old"`, "new")}, nil); !errors.Is(err, rewrite.ErrChanged) {
			t.Errorf("got %v", err)
		}
		wantFile(t, first, code)
		wantFile(t, second, now)
	}
}

func pointerTo[T any](value T) *T { return &value }
