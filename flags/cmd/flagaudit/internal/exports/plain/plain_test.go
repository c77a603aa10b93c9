package plain_test

import (
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/plain"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
)

func TestRead(t *testing.T) {
	flags, err := readertest.Read(t, plain.Format, `{"a": false, "b": 9007199254740993, "c": null} {"d": {"e": []}}`, exports.Options{})
	const want = `a: one false; b: one 9007199254740993; c: caller; d: one {"e":[]}`
	if got := readertest.Summary(flags); err != nil || got != want {
		t.Errorf("got %s, %v, want %s", got, err, want)
	}
	if len(flags["a"].Variants) != 1 || flags["c"].Variants != nil {
		t.Errorf("wrong variants: %+v", flags)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{`[1]`: "an array", `{"a": 1} {"a": 2}`: `"a" appears twice`} {
		if _, err := readertest.Read(t, plain.Format, text, exports.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
