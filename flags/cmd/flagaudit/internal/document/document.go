// Package document turns JSON, YAML and TOML text into JSON documents, within
// bounds. Its functions are safe for concurrent use.
package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/readyfx/readyfx/internal/errs"
)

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

// kinds words encoding/json's kinds of value so that they suit YAML and TOML too.
var kinds = map[string]string{
	"bool": "a boolean", "string": "a string", "number": "a number", "array": "a list", "object": "a mapping",
}

func kindOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool, reflect.String:
		return t.Kind().String()
	case reflect.Int, reflect.Int64, reflect.Float64:
		return "number"
	case reflect.Slice:
		return "array"
	case reflect.Map, reflect.Struct:
		return "object"
	}
	return ""
}

// Into fills the struct, map or slice that target points to. A number that lands
// in an interface is a json.Number.
func Into[T any](doc Document, target *T) error {
	decoder := json.NewDecoder(bytes.NewReader(doc))
	decoder.UseNumber()
	err := decoder.Decode(target)
	remedy := "correct it, or export the flags again"
	// The decoder's own messages quote values.
	if wrong, ok := errs.As[*json.UnmarshalTypeError](err); ok {
		found, _, _ := strings.Cut(wrong.Value, " ")
		kind := cmp.Or(kinds[found], found)
		if found != wrong.Value {
			kind += " of this size or form"
		} else if wanted := kinds[kindOf(wrong.Type)]; wanted != "" {
			remedy = "write " + wanted + ", or export the flags again"
		}
		if wrong.Field == "" {
			return fmt.Errorf("%s is out of place: %s", kind, remedy)
		}
		return fmt.Errorf("field %q cannot be %s: %s", wrong.Field, kind, remedy)
	}
	if _, ok := errs.As[*time.ParseError](err); ok {
		return errors.New("a time is not of the form 2006-01-02T15:04:05Z: " + remedy)
	}
	if err != nil && strings.HasPrefix(err.Error(), "json: invalid") {
		return errors.New("a string stands where a number belongs: " + remedy)
	}
	return err
}
