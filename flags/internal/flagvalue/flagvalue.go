// Package flagvalue is the one model of a feature flag's value that code
// defaults, pins and production exports are compared in. Its functions are safe
// for concurrent use.
package flagvalue

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/internal/pinfile"
)

// A Value is JSON: nil, bool, string, json.Number, []any or map[string]any.
// Numbers are json.Number at every depth, so that no digit is lost. A whole value
// may also be a [pinfile.Undecoded].
type Value = any

// Type is the type of an OpenFeature evaluation.
type Type string

// The five types, named after the SDK's methods.
const (
	Boolean Type = "boolean"
	String  Type = "string"
	Int     Type = "int"
	Float   Type = "float"
	Object  Type = "object"
)

// TypeOf returns the narrowest type that v fits, or "" for nil.
func TypeOf(v Value) Type {
	switch v.(type) {
	case bool:
		return Boolean
	case string:
		return String
	case json.Number:
		if _, whole := (pinfile.Pin{Value: v}).Int(); whole {
			return Int
		}
		return Float
	case []any, map[string]any, pinfile.Undecoded:
		return Object
	}
	return ""
}

// Fits reports whether an evaluation of type t can be answered with v.
func Fits(v Value, t Type) bool {
	own := TypeOf(v)
	return own != "" && (own == t || own == Int && t == Float)
}

// Equal compares values as a program would see them: 2 equals 2.0, and integers
// are compared exactly, beyond 2^53 too.
func Equal(a, b Value) bool {
	if isUndecoded(a) || isUndecoded(b) {
		return TypeOf(a) == TypeOf(b) && Key(a) == Key(b)
	}
	switch a := a.(type) {
	case json.Number:
		b, ok := b.(json.Number)
		return ok && equalNumbers(pinfile.Pin{Value: a}, pinfile.Pin{Value: b})
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	}
	return a == b
}

func isUndecoded(v Value) bool {
	_, ok := v.(pinfile.Undecoded)
	return ok
}

func equalNumbers(a, b pinfile.Pin) bool {
	intA, wholeA := a.Int()
	intB, wholeB := b.Int()
	if wholeA && wholeB {
		return intA == intB
	}
	floatA, _ := a.Float()
	floatB, _ := b.Float()
	return floatA == floatB
}

// Text returns v as one line of JSON.
func Text(v Value) string {
	if undecoded, ok := v.(pinfile.Undecoded); ok {
		return string(undecoded)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return fmt.Sprint(v)
	}
	return strings.TrimSuffix(text.String(), "\n")
}
