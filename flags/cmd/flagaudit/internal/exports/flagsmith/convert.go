package flagsmith

import (
	"encoding/json"
	"math"
	"strconv"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// A conversion returns what the Go provider makes of a stored value, or nil for a
// type mismatch.
type conversion func(stored flagvalue.Value) flagvalue.Value

var conversions = map[flagvalue.Type]conversion{
	flagvalue.Boolean: asBoolean,
	flagvalue.String:  asString,
	flagvalue.Int:     asInt,
	flagvalue.Float:   asFloat,
	flagvalue.Object:  asObject,
}

// asStored passes the values that some call gets unchanged. No call gets a raw
// fraction, object or array.
func asStored(stored flagvalue.Value) flagvalue.Value {
	if t := flagvalue.TypeOf(stored); t == flagvalue.Float || t == flagvalue.Object {
		return nil
	}
	return stored
}

func asBoolean(stored flagvalue.Value) flagvalue.Value {
	if value, ok := stored.(bool); ok {
		return value
	}
	return nil
}

func asString(stored flagvalue.Value) flagvalue.Value {
	if value, ok := stored.(string); ok {
		return value
	}
	return nil
}

// asInt cuts a fraction off, as the provider does.
func asInt(stored flagvalue.Value) flagvalue.Value {
	number, _ := stored.(json.Number)
	if flagvalue.Fits(stored, flagvalue.Int) {
		return stored
	}
	if near, err := number.Float64(); err == nil && math.Abs(near) < math.MaxInt64 {
		return json.Number(strconv.FormatInt(int64(near), 10))
	}
	return nil
}

func asFloat(stored flagvalue.Value) flagvalue.Value {
	text, _ := stored.(string)
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		if written, err := json.Marshal(number); err == nil { // not NaN or infinite
			return json.Number(written)
		}
	}
	return nil
}

func asObject(stored flagvalue.Value) flagvalue.Value {
	text, _ := stored.(string)
	var value flagvalue.Value
	// The provider's own parse decides what is valid; the second keeps every digit.
	if json.Unmarshal([]byte(text), new(any)) != nil || document.Into(document.Document(text), &value) != nil ||
		!flagvalue.Fits(value, flagvalue.Object) {
		return nil
	}
	return value
}
