// Package document turns JSON, YAML and TOML text into JSON documents, within
// bounds. Its functions are safe for concurrent use.
package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/readyfx/readyfx/internal/errs"
)

// MaxSize is the size in bytes of the largest input.
const MaxSize = 64 << 20

// A Document is one valid JSON value, whatever syntax it was written in.
type Document []byte

// IsObject reports whether raw, a JSON value or nil, is an object.
func IsObject(raw []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(raw), []byte("{")) }

// IsArray reports whether raw, a JSON value or nil, is an array.
func IsArray(raw []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(raw), []byte("[")) }

// Members returns an object's members, still to be decoded, or nil for what is not an object.
func Members(raw []byte) map[string]json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(raw, &object) != nil {
		return nil
	}
	return object
}

// A Text is a string that may be written as any scalar, as YAML decoders allow.
type Text string

// UnmarshalJSON takes a number or a boolean by its spelling.
func (t *Text) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"', '{', '[', 'n':
		return json.Unmarshal(data, (*string)(t))
	}
	*t = Text(data)
	return nil
}

// Into fills the struct, map or slice that target points to. A number that lands
// in an interface is a json.Number.
func Into[T any](doc Document, target *T) error {
	decoder := json.NewDecoder(bytes.NewReader(doc))
	decoder.UseNumber()
	err := decoder.Decode(target)
	const remedy = "correct it, or export the flags again"
	// The decoder's own messages quote values.
	if wrong, ok := errs.As[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(wrong.Value, " ")
		if kind != wrong.Value {
			kind += " of this size or form"
		}
		if wrong.Field == "" {
			return fmt.Errorf("a JSON %s is out of place: %s", kind, remedy)
		}
		return fmt.Errorf("field %q cannot be a JSON %s: %s", wrong.Field, kind, remedy)
	}
	if _, ok := errs.As[*time.ParseError](err); ok {
		return errors.New("a time is not of the form 2006-01-02T15:04:05Z: " + remedy)
	}
	if err != nil && strings.HasPrefix(err.Error(), "json: invalid") {
		return errors.New("a string stands where a number belongs: " + remedy)
	}
	return err
}
