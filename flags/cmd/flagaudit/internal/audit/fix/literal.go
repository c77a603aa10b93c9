package fix

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/show"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
	"github.com/readyfx/readyfx/flags/internal/pinfile"
)

var integerRanges = map[string]struct{ least, most int64 }{
	"int8":   {math.MinInt8, math.MaxInt8},
	"int16":  {math.MinInt16, math.MaxInt16},
	"int32":  {math.MinInt32, math.MaxInt32},
	"int64":  {math.MinInt64, math.MaxInt64},
	"int":    {math.MinInt64, math.MaxInt64},
	"uint8":  {0, math.MaxUint8},
	"uint16": {0, math.MaxUint16},
	"uint32": {0, math.MaxUint32},
	"uint64": {0, math.MaxInt64},
	"uint":   {0, math.MaxInt64},
}

// goSource returns the text that makes a call of type call read value from old's place.
func goSource(value flagvalue.Value, call flagvalue.Type, old callsites.Literal) (string, error) {
	if !fits(value, old.GoType) {
		return "", fmt.Errorf("%s does not fit its Go type, %s", show.Value(value), old.GoType)
	}
	anyName := "any"
	if strings.Contains(old.Text, "interface{}") {
		anyName = "interface{}"
	}
	source := expression(value, anyName)
	// A literal may give a variable its type, so a float must look like one.
	if strings.HasPrefix(old.GoType, "float") || old.GoType == "any" && call == flagvalue.Float {
		source = asFloat(source)
	}
	return source, nil
}

// fits reports whether value passes through a Go type unchanged.
func fits(value flagvalue.Value, goType string) bool {
	switch value.(type) {
	case bool:
		return goType == "any" || goType == "bool"
	case string:
		return goType == "any" || goType == "string"
	case []any:
		return goType == "any" || goType == "[]any"
	case map[string]any:
		return goType == "any" || goType == "map[string]any"
	}
	number := pinfile.Pin{Value: value}
	whole, isWhole := number.Int()
	if limits, ok := integerRanges[goType]; ok {
		return isWhole && limits.least <= whole && whole <= limits.most
	}
	near, ok := number.Float()
	exact := ok && (!isWhole || near < math.MaxInt64 && int64(near) == whole)
	switch goType {
	case "float32":
		return exact && float64(float32(near)) == near
	case "float64":
		return exact
	}
	return ok && goType == "any"
}

func expression(value flagvalue.Value, anyName string) string {
	var parts []string
	switch value := value.(type) {
	case bool:
		return strconv.FormatBool(value)
	case string:
		return strconv.Quote(value)
	case json.Number:
		number := pinfile.Pin{Value: value}
		if whole, ok := number.Int(); ok {
			return strconv.FormatInt(whole, 10)
		}
		near, _ := number.Float()
		return asFloat(strconv.FormatFloat(near, 'g', -1, 64))
	case []any:
		for _, element := range value {
			parts = append(parts, member(element, anyName))
		}
		return "[]" + anyName + "{" + strings.Join(parts, ", ") + "}"
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, strconv.Quote(name)+": "+member(value[name], anyName))
		}
		return "map[string]" + anyName + "{" + strings.Join(parts, ", ") + "}"
	}
	return "nil"
}

// member writes a part of an object. Providers and pins give its numbers as float64,
// so the type assertions that work on theirs must work on the default's.
func member(value flagvalue.Value, anyName string) string {
	source := expression(value, anyName)
	if _, isNumber := value.(json.Number); !isNumber {
		return source
	}
	if whole, ok := (pinfile.Pin{Value: value}).Int(); ok && (whole > 1<<53 || whole < -1<<53) {
		return "int64(" + source + ")"
	}
	return asFloat(source)
}

func asFloat(number string) string {
	if strings.ContainsAny(number, ".e") {
		return number
	}
	return number + ".0"
}
