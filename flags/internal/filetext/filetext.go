// Package filetext turns the bytes of a pin file or an export into text, and
// finds lines in that text. Its functions are safe for concurrent use.
package filetext

import (
	"bytes"
	"fmt"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns data as UTF-8 without a byte order mark. The data must be UTF-8,
// or UTF-16 with a byte order mark. An error names the line.
func Decode(data []byte) ([]byte, error) {
	// Without the validator, encoding/json would replace invalid bytes, and so
	// change a value, in silence.
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	// No format allows NUL, but a parser's error would not name the encoding as the cause.
	if valid, _, hasNUL := bytes.Cut(text, []byte{0}); err != nil || hasNUL {
		return nil, fmt.Errorf("line %d: the text is neither UTF-8 nor UTF-16 with a byte order mark: unpack it, or save it as UTF-8", Line(valid, len(valid)))
	}
	return text, nil
}

// Line returns the number, from 1, of the line on which text[:offset] ends. An
// offset outside text counts as its nearer end.
func Line(text []byte, offset int) int {
	return LineBreaks(text[:max(0, min(offset, len(text)))]) + 1
}

// LineBreaks counts the line ends in text, be they LF, CRLF or CR.
func LineBreaks(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}
