package flipt

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/compare"
)

type constraint struct {
	Type     string          `json:"type"`
	Property text            `json:"property"`
	Operator text            `json:"operator"`
	Value    json.RawMessage `json:"value"`
}

var (
	parts     = map[text]func(text, part string) bool{"prefix": strings.HasPrefix, "suffix": strings.HasSuffix, "contains": strings.Contains}
	relations = map[text]string{"eq": "=", "neq": "!=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">=", "isoneof": "=", "isnotoneof": "="}
	orders    = map[string]compare.Order{"NUMBER_COMPARISON_TYPE": compare.Numbers, "DATETIME_COMPARISON_TYPE": compare.Times}
)

// values returns what the constraint compares with. A list is written as JSON, in a string.
func (c constraint) values() (values []any) {
	var written text
	if len(c.Value) > 0 && written.UnmarshalJSON(c.Value) != nil {
		written = text(c.Value)
	}
	if strings.HasSuffix(string(c.Operator), "oneof") {
		_ = document.Into(document.Document(written), &values) // a malformed list holds nobody
		return values
	}
	return []any{string(written)}
}

func (c constraint) meeting(opts exports.Options) audience.Share {
	name := string(c.Property)
	if c.Type == "ENTITY_ID_COMPARISON_TYPE" {
		name = "targetingKey"
	}
	if given, known := opts.Attribute(name); known {
		return c.decide(compare.Text(given))
	}
	switch {
	case c.Operator == "eq" || c.Operator == "isoneof":
		return audience.Tested(name, audience.Equals, c.values()...)
	case c.Operator == "true":
		return audience.Tested(name, audience.Equals, true)
	case parts[c.Operator] != nil:
		return audience.Tested(name, audience.HasPart, c.values()...)
	}
	return audience.Undecided(name)
}

// decide takes the text that the provider sends for an attribute.
func (c constraint) decide(given string) audience.Share {
	order := orders[c.Type]
	if order == nil {
		order = compare.Strings
	}
	holds := func(value any) bool {
		if part := parts[text(strings.TrimPrefix(string(c.Operator), "not"))]; part != nil {
			return part(strings.TrimSpace(given), compare.Text(value))
		}
		return order.Holds(given, relations[c.Operator], value)
	}
	switch blank := strings.TrimSpace(given) == ""; {
	case c.Operator == "empty" || c.Operator == "notpresent":
		return audience.If(blank)
	case c.Operator == "notempty" || c.Operator == "present":
		return audience.If(!blank)
	case given == "":
		return audience.Share{}
	case c.Operator == "true" || c.Operator == "false":
		if on, err := strconv.ParseBool(given); err == nil {
			return audience.If(on == (c.Operator == "true"))
		}
	case c.Operator == "isnotoneof" || c.Operator == "notcontains":
		return audience.If(!slices.ContainsFunc(c.values(), holds))
	case relations[c.Operator] != "" || parts[c.Operator] != nil:
		if _, ordered := order(given, given); ordered {
			return audience.If(slices.ContainsFunc(c.values(), holds))
		}
	}
	return audience.Unknown(fmt.Sprintf("the operator %.60q does not fit what --context gives for %.60q", c.Operator, c.Property))
}
