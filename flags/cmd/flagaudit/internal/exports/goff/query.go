package goff

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/compare"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/logic"
)

// An attributes function returns an attribute's value, if that is the same in every call.
type attributes func(name string) (value any, known bool)

// jsonLogic returns the rule in a query that is written in JsonLogic.
func jsonLogic(query text) (rule any, ok bool) {
	if !document.IsObject([]byte(query)) || !json.Valid([]byte(query)) {
		return nil, false
	}
	err := document.Into(document.Document(query), &rule)
	return rule, err == nil
}

// matching returns the users whom a query matches, and false if it is malformed.
// The service's parser guesses at such a query, so it may match anybody.
func matching(query text, known attributes) (users audience.Share, wellFormed bool) {
	if strings.TrimSpace(string(query)) == "" {
		return audience.Everybody(), true
	}
	if rule, ok := jsonLogic(query); ok {
		rules := logic.Rules{Attribute: known}
		return rules.Matching(rule).And(rules.Failing(rule).Not()), true
	}
	p := parser{tokens: token.FindAllString(string(query), -1), known: known}
	if users = p.query(0); p.failed || len(p.tokens) > 0 {
		return audience.Unknown("one of its queries is malformed"), false
	}
	return users, true
}

var (
	token         = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[=!<>]=|[\w.:+-]+|\S`)
	attributeName = regexp.MustCompile(`^[A-Za-z][\w.:-]*$`)
	relations     = map[string]string{
		"eq": "=", "==": "=", "ne": "!=", "!=": "!=", "lt": "<", "<": "<", "le": "<=", "<=": "<=", "gt": ">", ">": ">", "ge": ">=", ">=": ">=",
	}
	parts = map[string]func(text, part string) bool{"co": strings.Contains, "sw": strings.HasPrefix, "ew": strings.HasSuffix}
)

// A parser reads a query such as: key eq "a" and not (plan in ["b", "c"]).
type parser struct {
	tokens []string
	known  attributes
	failed bool
}

func (p *parser) next() string {
	if len(p.tokens) == 0 {
		p.failed = true
		return ""
	}
	first := p.tokens[0]
	p.tokens = p.tokens[1:]
	return first
}

// accept takes the next token if it is the word, in lower case or in capitals.
func (p *parser) accept(word string) bool {
	found := len(p.tokens) > 0 && (p.tokens[0] == word || p.tokens[0] == strings.ToUpper(word))
	if found {
		p.next()
	}
	return found
}

// query goes from left to right, since "and" binds no tighter than "or" in this language.
func (p *parser) query(depth int) audience.Share {
	users := p.term(depth)
	for !p.failed {
		switch {
		case p.accept("and"):
			users = users.And(p.term(depth))
		case p.accept("or"):
			users = users.Or(p.term(depth))
		default:
			return users
		}
	}
	return users
}

func (p *parser) term(depth int) audience.Share {
	negated := p.accept("not")
	if depth > document.MaxDepth || !p.accept("(") {
		p.failed = p.failed || negated
		return p.comparison()
	}
	users := p.query(depth + 1)
	if p.failed = p.failed || !p.accept(")"); negated {
		return users.Negated()
	}
	return users
}

func (p *parser) comparison() audience.Share {
	name, operator := p.next(), strings.ToLower(p.next())
	p.failed = p.failed || !attributeName.MatchString(name)
	given, known := p.known(name)
	if operator == "pr" {
		if known || name == "key" || name == "targetingKey" {
			return audience.If(!known || given != nil)
		}
		return audience.Undecided(name)
	}
	values := p.values(operator == "in")
	test := audience.Other
	switch {
	case operator == "in" || relations[operator] == "=":
		test = audience.Equals
	case parts[operator] != nil:
		test = audience.HasPart
	case relations[operator] == "":
		p.failed = true
	}
	switch {
	case p.failed:
		return audience.Share{}
	case !known:
		return audience.Tested(name, test, values...)
	case operator != "in":
		return holds(given, operator, values[0])
	case slices.Contains(values, given):
		return audience.Everybody()
	case slices.ContainsFunc(values, func(v any) bool { return !holds(given, "eq", v).IsNobody() }):
		return audience.Unknown(fmt.Sprintf("a list holds the value of %.60q in another spelling", name))
	}
	return audience.Share{}
}

func (p *parser) values(isList bool) (values []any) {
	p.failed = p.failed || isList && !p.accept("[")
	for more := true; more; more = isList && p.accept(",") {
		values = append(values, p.value())
	}
	p.failed = p.failed || isList && !p.accept("]")
	return values
}

// A version is a value such as 1.2.3, without quotes.
type version string

func (p *parser) value() (value any) {
	written := p.next()
	if json.Valid([]byte(written)) && document.Into(document.Document(written), &value) == nil {
		return value
	}
	_, isVersion := compare.Versions(written, written)
	p.failed = p.failed || !isVersion
	return version(written)
}

// holds decides a comparison, whose type is that of the query's value.
func holds(given any, operator string, value any) audience.Share {
	relation := relations[operator]
	_, givenText := given.(string)
	switch value := value.(type) {
	case string:
		if givenText {
			a, b := strings.ToLower(compare.Text(given)), strings.ToLower(value)
			if parts[operator] != nil {
				return audience.If(parts[operator](a, b))
			}
			return audience.If(compare.Order(compare.Strings).Holds(a, relation, b))
		}
	case version:
		if givenText {
			return audience.If(compare.Order(compare.Versions).Holds(given, relation, value))
		}
	case json.Number:
		if !givenText && given != nil {
			return audience.If(compare.Order(compare.Numbers).Holds(given, relation, value))
		}
	default:
		if _, isSwitch := given.(bool); isSwitch || value == nil {
			return audience.If(relation == "=" && given == value || relation == "!=" && given != value)
		}
	}
	if given == nil && relation != "!=" {
		return audience.Share{}
	}
	return audience.Unknown("a query compares an attribute with a value of another type (--context KEY:=JSON gives other types than strings)")
}
