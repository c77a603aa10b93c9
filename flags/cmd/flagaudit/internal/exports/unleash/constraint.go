package unleash

import (
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/compare"
)

type constraint struct {
	Field           string          `json:"contextName"`
	Operator        string          `json:"operator"`
	Value           document.Text   `json:"value"`
	Values          []document.Text `json:"values"`
	Inverted        bool            `json:"inverted"`
	CaseInsensitive bool            `json:"caseInsensitive"`
}

// A context is what is known of every call.
type context struct {
	opts        exports.Options
	environment string // the export's, if it names one
}

// key returns the name under which --context gives a field. The provider spells
// Unleash's own fields with a capital.
func (ctx context) key(field string) string {
	for _, own := range []string{"AppName", "CurrentTime", "Environment", "RemoteAddress", "SessionId", "UserId"} {
		if _, given := ctx.opts.Context[own]; given && strings.EqualFold(own, field) {
			return own
		}
	}
	return field
}

// field returns the text that the provider makes of what --context gives for a field.
func (ctx context) field(name string) (text string, given bool) {
	value, given := ctx.opts.Attribute(ctx.key(name))
	switch value := value.(type) {
	case json.Number:
		if fraction, err := value.Float64(); err == nil && strings.ContainsAny(value.String(), ".eE") {
			return strconv.FormatFloat(fraction, 'f', 6, 64), true
		}
	case []any, map[string]any: // The provider refuses these, and a direct caller spells them its own way.
		return "", false
	}
	return compare.Text(value), given
}

func (ctx context) meetingAll(constraints []constraint) audience.Share {
	users := audience.Everybody()
	for _, c := range constraints {
		users = users.And(ctx.meeting(c))
	}
	return users
}

func (ctx context) meeting(c constraint) audience.Share {
	op, exists := operators[c.Operator]
	if !exists {
		return audience.Unknown(fmt.Sprintf("only some clients have the operator %.60q", c.Operator))
	}
	negated := c.Inverted != (c.Operator == "NOT_IN")
	given, known := ctx.field(c.Field)
	switch {
	case !op.reads(string(c.Value)):
		return audience.Share{}
	case given == "" && (known || c.Field == "currentTime") && strings.HasPrefix(c.Operator, "DATE_"):
		given, known = ctx.opts.Now.Format(time.RFC3339Nano), true
	case !known && c.Field == "environment" && ctx.environment != "":
		// A client may call its environment otherwise, so only a match is certain.
		given, known = ctx.environment, op.holds(c, ctx.environment)
	}
	if known {
		return audience.If(op.reads(given) && op.holds(c, given) != negated)
	}
	values := make([]any, len(c.Values))
	for i, value := range c.Values {
		values[i] = string(value)
	}
	users := audience.Tested(c.Field, op.test, values...)
	if negated && !users.IsNobody() {
		return audience.Undecided(c.Field)
	}
	if negated {
		return users.Not()
	}
	return users
}

// listing returns the users whom a strategy's comma-separated parameter names, with
// each entry as clean leaves it. An empty entry names the calls that lack the field.
func (ctx context) listing(field string, parameter any, clean func(string) string) audience.Share {
	list, _ := parameter.(string)
	if list == "" {
		return audience.Share{}
	}
	var entries []any
	for entry := range strings.SplitSeq(list, ",") {
		entries = append(entries, clean(entry))
	}
	if given, known := ctx.field(field); known {
		return audience.If(slices.Contains(entries, any(clean(given))))
	}
	return audience.Tested(field, audience.Equals, entries...)
}

// fromAddresses returns the users whose address is in a comma-separated list of addresses and ranges.
func (ctx context) fromAddresses(parameter any) audience.Share {
	list, _ := parameter.(string)
	given, known := ctx.field("remoteAddress")
	address := net.ParseIP(strings.TrimSpace(given))
	var users audience.Share
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		_, network, err := net.ParseCIDR(entry)
		switch listed := net.ParseIP(entry); {
		case known:
			users = users.Or(audience.If(address != nil && (address.Equal(listed) || err == nil && network.Contains(address))))
		case err == nil:
			users = users.Or(audience.Unknown("a range of addresses may hold most users"))
		case listed != nil:
			users = users.Or(audience.Tested("remoteAddress", audience.Equals, entry))
		}
	}
	return users
}
