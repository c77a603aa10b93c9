package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/readyfx/readyfx/flags/internal/filetext"
)

const (
	maxNumberLength = 400
	space           = " \t\r\n"
)

var (
	errEmpty  = errors.New("it is empty: export the flags again")
	errNumber = errors.New("a number is NaN, infinite or too large for a flag: make it a string")
)

// Decode returns the documents in JSON, YAML or TOML text, which is UTF-8, or
// UTF-16 with a byte order mark. There is at least one, and each is an object or
// an array. An error gives the line where there is one. It quotes no value,
// since exports hold credentials, and leaves naming the source to the caller.
func Decode(data []byte) ([]Document, error) { return new(Budget).Decode(data, Dialect{}) }

// Decode is the package's [Decode], for YAML in a dialect and within what is left of b.
// A nil b is unspent.
func (b *Budget) Decode(data []byte, dialect Dialect) ([]Document, error) {
	b = cmp.Or(b, new(Budget))
	shared := b.size > 0
	docs, err := b.decode(data, dialect)
	if shared && (errors.Is(err, errTooLarge) || errors.Is(err, errTooMany)) {
		err = fmt.Errorf("with what was read before it, %w", err)
	}
	return docs, err
}

func (b *Budget) decode(data []byte, dialect Dialect) ([]Document, error) {
	if b.size += len(data); b.size > MaxSize {
		return nil, errTooLarge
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
	}
	if at := findHelmAction(text); at >= 0 {
		return nil, atOffset(text, at, errHelm)
	}
	var docs []Document
	switch {
	case bytes.HasPrefix(start, []byte("{{")):
		return nil, errors.New("it starts with {{, as an unrendered template does: render it first, as with helm template")
	case isTOML(start):
		docs, err = fromTOML(text)
	case start[0] == '{' || start[0] == '[':
		// YAML would accept some damaged JSON, and give it another meaning.
		return b.fromJSON(text)
	default:
		docs, err = fromYAML(text, dialect)
	}
	if err != nil {
		return nil, err
	}
	if err := b.checkConverted(docs, len(data)); err != nil {
		return nil, err
	}
	return docs, nil
}

// checkConverted holds the JSON that size bytes of YAML or TOML became to the limits.
func (b *Budget) checkConverted(docs []Document, size int) error {
	converted := 0
	for _, doc := range docs {
		converted += len(doc)
		if _, err := b.checkValue(newDecoder(doc), doc); err != nil {
			return err
		}
	}
	if b.size += max(0, converted-size); b.size > MaxSize {
		return fmt.Errorf("as JSON, %w", errTooLarge)
	}
	return nil
}

// IsJSONObject reports whether data, which Decode has accepted, was written as
// a JSON object.
func IsJSONObject(data []byte) bool {
	text, err := filetext.Decode(data)
	return err == nil && bytes.HasPrefix(bytes.TrimLeft(text, space), []byte("{"))
}

// HasEndMark reports whether Decode, which has accepted data, would have noticed a missing
// end. It does in JSON, while YAML and TOML that are cut between lines are valid still.
func HasEndMark(data []byte) bool {
	text, err := filetext.Decode(data)
	return err == nil && !IsYAML(text) && !isTOML(bytes.TrimLeft(text, space))
}

// IsYAML reports whether data, which Decode has accepted, was written in YAML.
func IsYAML(data []byte) bool {
	text, err := filetext.Decode(data)
	start := bytes.TrimLeft(text, space)
	return err == nil && len(start) > 0 && start[0] != '{' && start[0] != '[' && !isTOML(start)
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
