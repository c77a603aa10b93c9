package pinfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

// toUTF8 decodes the encodings that announce themselves with a byte order mark.
func toUTF8(data []byte) (text []byte, err error) {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		text, err = fromUTF16(data[2:], binary.LittleEndian)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		text, err = fromUTF16(data[2:], binary.BigEndian)
	default:
		text = bytes.TrimPrefix(data, []byte("\ufeff"))
	}
	if err != nil {
		return nil, err
	}
	// encoding/json would replace such bytes, and so change a value, in silence.
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return nil, errorAt(text, int64(i), "the text is neither UTF-8 nor UTF-16 with a byte order mark: save the file as UTF-8")
		}
		i += size
	}
	return text, nil
}

func fromUTF16(data []byte, order binary.ByteOrder) ([]byte, error) {
	if len(data)%2 != 0 {
		return nil, errors.New("the UTF-16 text ends in half a character: restore the file")
	}
	text := make([]byte, 0, len(data)/2)
	for i := 0; i < len(data); i += 2 {
		r := rune(order.Uint16(data[i:]))
		if utf16.IsSurrogate(r) {
			var low rune
			if i += 2; i < len(data) {
				low = rune(order.Uint16(data[i:]))
			}
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				return nil, errorAt(text, int64(len(text)), "the UTF-16 text holds half a character: restore the file")
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return text, nil
}

// errorAt returns an error that names the line on which text[:offset] ends.
func errorAt(text []byte, offset int64, format string, args ...any) error {
	before := text[:max(0, min(offset, int64(len(text))))]
	return fmt.Errorf("line %d: %s", lineBreaks(before)+1, fmt.Sprintf(format, args...))
}

func lineBreaks(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}
