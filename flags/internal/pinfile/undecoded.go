package pinfile

import (
	"bytes"
	"encoding/json"
	"strings"
)

// maxDecoded is how many bytes of one file's objects and arrays are decoded. Five
// bytes of text can make a map of 400, so a whole file could take gigabytes.
const maxDecoded = 1 << 20

// Undecoded is an object or array as valid JSON text. It stands for one of a file
// that is too large to keep decoded.
type Undecoded string

// MarshalJSON returns the text.
func (u Undecoded) MarshalJSON() ([]byte, error) { return []byte(u), nil }

func (u Undecoded) decode() (value any) {
	decoder := json.NewDecoder(strings.NewReader(string(u)))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // The text is valid.
	return value
}

// collection returns the value of an object or array, decoded if the file's allowance has room for it.
func (p *parser) collection(text []byte) (any, error) {
	if p.decoded+len(text) <= maxDecoded {
		p.decoded += len(text)
		return Undecoded(text).decode(), nil
	}
	compact := bytes.NewBuffer(make([]byte, 0, len(text)))
	err := json.Compact(compact, text)
	return Undecoded(compact.String()), err
}
