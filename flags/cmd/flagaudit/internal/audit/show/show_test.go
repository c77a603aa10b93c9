package show_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/show"
	"github.com/readyfx/readyfx/internal/terminal"
)

func TestTextStaysText(t *testing.T) {
	const raw = "é\x1b[2J\n\u009b\u202e"
	for got, want := range map[string]string{
		show.Key(raw):      `"é\x1b[2J\n\u009b\u202e"`,
		show.Value(raw):    `"é\u001b[2J\n\u009b\u202e"`,
		terminal.Line(raw): `é\x1b[2J\n\u009b\u202e`,
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLongValuesAreCutWhereTheyDiffer(t *testing.T) {
	long := strings.Repeat("é", 5000)
	a, b := show.Pair(long+"left"+long, long+"right"+long)
	for text, want := range map[string]string{a: "left", b: "right", show.Value(long): "(10002 bytes)", show.Key(long): "(10000 bytes)"} {
		if len(text) > 200 || !utf8.ValidString(text) || !strings.Contains(text, want) {
			t.Errorf("got %q, want a short text with %q", text, want)
		}
	}
}
