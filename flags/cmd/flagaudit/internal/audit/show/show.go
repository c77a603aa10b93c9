// Package show turns keys, values and other people's words into short text that
// a terminal or a CI log only displays. Its functions are safe for concurrent use.
package show

import (
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/readyfx/readyfx/flags/internal/flagvalue"
	"github.com/readyfx/readyfx/internal/terminal"
)

const (
	maxBytes = 160 // of one key or value
	leadIn   = 30  // bytes kept before the place where two long values part
)

// Key returns a flag's key in quotes.
func Key(key string) string { return strconv.Quote(cut(key, 0)) }

// Value returns v as JSON, cut if it is long.
func Value(v flagvalue.Value) string { return terminal.Line(cut(flagvalue.Text(v), 0)) }

// Pair is [Value] for two values that differ. Long ones are cut around their
// first difference, since their beginnings may look alike.
func Pair(a, b flagvalue.Value) (string, string) {
	textA, textB := flagvalue.Text(a), flagvalue.Text(b)
	same := 0
	for same < min(len(textA), len(textB)) && textA[same] == textB[same] {
		same++
	}
	from := 0
	if same > maxBytes-leadIn && max(len(textA), len(textB)) > maxBytes {
		from = same - leadIn
	}
	return terminal.Line(cut(textA, from)), terminal.Line(cut(textB, from))
}

func cut(text string, from int) string {
	start, end := runeStart(text, from), runeStart(text, min(from+maxBytes, len(text)))
	part := text[start:end]
	if start > 0 {
		part = "…" + part
	}
	if end < len(text) {
		part += fmt.Sprintf("… (%d bytes)", len(text))
	}
	return part
}

func runeStart(text string, i int) int {
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}
