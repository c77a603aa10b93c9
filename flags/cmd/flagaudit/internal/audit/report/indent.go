package report

import (
	"bufio"
	"encoding/json"
	"io"
)

// An indenter lays out the compact JSON that is written to it, as json.Indent does.
// That would hold the whole result, which for nested values is a hundred times their size.
type indenter struct {
	out               *bufio.Writer // It keeps its first error for Flush.
	depth             int
	inString, escaped bool
	opened            bool // The last byte began an object or array.
}

func newIndenter(w io.Writer) *indenter { return &indenter{out: bufio.NewWriter(w)} }

func (in *indenter) Write(text []byte) (int, error) {
	for _, c := range text {
		if in.inString {
			in.inString, in.escaped = in.escaped || c != '"', !in.escaped && c == '\\'
			_ = in.out.WriteByte(c)
		} else if c != '\n' {
			in.writeOutsideString(c)
		}
	}
	return len(text), nil
}

func (in *indenter) writeOutsideString(c byte) {
	closes := c == '}' || c == ']'
	if closes {
		in.depth--
	}
	if closes != in.opened {
		in.newLine()
	}
	_ = in.out.WriteByte(c)
	in.opened, in.inString = c == '{' || c == '[', c == '"'
	switch {
	case in.opened:
		in.depth++
	case c == ':':
		_ = in.out.WriteByte(' ')
	case c == ',', closes && in.depth == 0:
		in.newLine()
	}
}

func (in *indenter) newLine() {
	_ = in.out.WriteByte('\n')
	for range in.depth {
		_, _ = in.out.WriteString("  ")
	}
}

// encode writes compact JSON text, and then a value.
func (in *indenter) encode(before string, value any) error {
	_, _ = in.Write([]byte(before))
	encoder := json.NewEncoder(in)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// finish writes the last of the text.
func (in *indenter) finish(text string) error {
	_, _ = in.Write([]byte(text))
	return in.out.Flush()
}

func writeJSON[T any](w io.Writer, document T) error {
	out := newIndenter(w)
	if err := out.encode("", document); err != nil {
		return err
	}
	return out.finish("")
}
