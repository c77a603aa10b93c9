package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/readyfx/readyfx/flags/internal/filetext"
)

const (
	// MaxDepth is how deep objects and arrays may be nested.
	MaxDepth = 200

	maxNumberLength = 400
	space           = " \t\r\n"
)

var (
	errEmpty   = errors.New("it is empty: export the flags again")
	errTooDeep = fmt.Errorf("it is nested deeper than the limit of %d levels: flatten it", MaxDepth)
	errNumber  = errors.New("a number is NaN, infinite or too large for a flag: make it a string")
)

// Decode returns the documents in JSON, YAML or TOML text, which is UTF-8, or
// UTF-16 with a byte order mark. There is at least one, and each is an object or
// an array. An error gives the line where there is one. It quotes no value,
// since exports hold credentials, and leaves naming the source to the caller.
func Decode(data []byte) ([]Document, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB: export one environment or project", MaxSize>>20)
	}
	text, err := filetext.Decode(data)
	if err != nil {
		return nil, err
	}
	start := bytes.TrimLeft(text, space)
	switch {
	case len(start) == 0:
		return nil, errEmpty
	case start[0] == '<' && !bytes.HasPrefix(start, []byte("<<")):
		return nil, errors.New("it is HTML or XML, perhaps a login or error page: check the address and the credentials")
	case bytes.HasPrefix(start, []byte("```")):
		return nil, errors.New("it starts with a Markdown fence: remove the lines with ```")
	case bytes.HasPrefix(start, []byte("//")), bytes.HasPrefix(start, []byte("/*")):
		return nil, errors.New("it starts with a comment, which JSON does not allow: remove it")
	case startsAsTOML(start) && !json.Valid(start):
		return fromTOML(text)
	case start[0] == '{' || start[0] == '[':
		// YAML would accept some damaged JSON, and give it another meaning.
		return fromJSON(text)
	}
	return fromYAML(text)
}

// IsJSONObject reports whether data, which Decode has accepted, was written as
// a JSON object.
func IsJSONObject(data []byte) bool {
	text, err := filetext.Decode(data)
	return err == nil && bytes.HasPrefix(bytes.TrimLeft(text, space), []byte("{"))
}

func atOffset(text []byte, offset int, err error) error {
	return atLine(filetext.Line(text, offset), err)
}

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }

func duplicateKey(key string) error {
	return fmt.Errorf("duplicate key %.100q: keep one", key)
}

func usable(number json.Number) bool {
	if len(number) > maxNumberLength {
		return false
	}
	_, err := number.Float64()
	return err == nil
}
