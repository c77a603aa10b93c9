// Package pinfile reads and writes the pin file, which holds the values that
// feature flags fall back to:
//
//	{"version": 1, "flags": {
//	  "use-grpc":   {"value": true},
//	  "batch-size": {"value": 200, "static": true, "reason": "on the checkpoint path"}
//	}}
//
// Its functions are safe for concurrent use.
package pinfile

import (
	"encoding/json"
	"math"
	"math/big"
	"strings"
)

const (
	// Version is the format that Marshal writes and the newest that Parse reads.
	Version = 1
	// MaxSize is the size in bytes of the largest file that Parse reads.
	MaxSize = 64 << 20

	maxDepth        = 64
	maxNumberLength = 128
	maxExactFloat   = 1 << 53
)

// Pins holds the pins of one file by flag key.
type Pins map[string]Pin

// A Pin is the value that one flag falls back to.
type Pin struct {
	// Value is a bool, string, json.Number, []any or map[string]any. Numbers
	// inside the last two are json.Number too, so that no digit is lost.
	// In a large file, those two may be [Undecoded].
	Value any
	// Static says that the pin is served even while the flag service is up.
	Static bool
	// Reason is a note for people.
	Reason string
}

// Bool returns the value of a boolean pin.
func (p Pin) Bool() (value, ok bool) {
	value, ok = p.Value.(bool)
	return value, ok
}

// Text returns the value of a string pin.
func (p Pin) Text() (value string, ok bool) {
	value, ok = p.Value.(string)
	return value, ok
}

// Float returns the float64 nearest to a numeric pin.
func (p Pin) Float() (value float64, ok bool) {
	number, _ := p.Value.(json.Number)
	value, err := number.Float64()
	return value, err == nil
}

// Int returns the exact value of a pin that is a whole number within int64,
// however it is spelled: 2, 2.0 or 2e3.
func (p Pin) Int() (value int64, ok bool) {
	number, _ := p.Value.(json.Number)
	if value, err := number.Int64(); err == nil {
		return value, true
	}
	near, ok := p.Float()
	if !ok || near != math.Trunc(near) || math.Abs(near) > math.MaxInt64 {
		return 0, false
	}
	if near == 0 { // its exponent may be too large to expand
		digits, _, _ := strings.Cut(strings.ToLower(number.String()), "e")
		return 0, strings.Trim(digits, "-0.") == ""
	}
	exact, ok := new(big.Rat).SetString(number.String())
	if !ok || !exact.IsInt() || !exact.Num().IsInt64() {
		return 0, false
	}
	return exact.Num().Int64(), true
}

// Object returns a copy of a pin that is a JSON object or array. Its numbers
// are float64, as providers give them, but for integers beyond 2^53: those are
// int64, to stay exact.
func (p Pin) Object() (value any, ok bool) {
	switch value := p.Value.(type) {
	case map[string]any, []any:
		return withGoNumbers(value), true
	case Undecoded:
		return withGoNumbers(value.decode()), true
	}
	return nil, false
}

func withGoNumbers(value any) any {
	switch value := value.(type) {
	case map[string]any:
		object := make(map[string]any, len(value))
		for name, member := range value {
			object[name] = withGoNumbers(member)
		}
		return object
	case []any:
		array := make([]any, len(value))
		for i, element := range value {
			array[i] = withGoNumbers(element)
		}
		return array
	case json.Number:
		number := Pin{Value: value}
		near, _ := number.Float()
		if math.Abs(near) >= maxExactFloat {
			if exact, ok := number.Int(); ok && (exact > maxExactFloat || exact < -maxExactFloat) {
				return exact
			}
		}
		return near
	}
	return value
}
