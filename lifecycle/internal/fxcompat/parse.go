package fxcompat

import (
	"slices"
	"strconv"
	"strings"

	"go.uber.org/fx"
)

// Parse reads a graph. If it does not recognise the text, the graph has no
// constructors: with only some of its edges, a client would seem to be built from
// nothing.
func Parse(dot fx.DotGraph) *Graph {
	g := &Graph{providers: map[Key][]*Constructor{}, members: map[Key][]Key{}}
	current, inside := new(Constructor), false // A constructor's parameters follow its subgraph.
	for line := range strings.Lines(string(dot)) {
		line = strings.TrimSpace(line)
		lead, text, rest := cutQuoted(line)
		ofConstructor := strings.HasPrefix(lead, "constructor_")
		switch {
		case strings.HasPrefix(line, "subgraph "):
			current, inside = new(Constructor), true
			g.Constructors = append(g.Constructors, current)
		case line == "}":
			inside = false
		case inside && lead == "label=":
			current.Package = text
		case inside && ofConstructor && strings.HasSuffix(lead, "label="):
			current.Name = text
		case inside && lead == "" && strings.HasPrefix(rest, "["):
			key := Key(text)
			current.Results = append(current.Results, key)
			g.providers[key] = append(g.providers[key], current)
		case ofConstructor && strings.HasSuffix(lead, "->"):
			current.Params = append(current.Params, Key(text))
		case lead == "" && strings.HasPrefix(rest, "->"):
			_, member, _ := cutQuoted(rest)
			g.members[Key(text)] = append(g.members[Key(text)], Key(member))
		}
	}
	if !g.recognised() {
		return new(Graph)
	}
	return g
}

// recognised looks for what every application with a lifecycle.Module has.
func (g *Graph) recognised() bool {
	incomplete := func(c *Constructor) bool { return c.Name == "" || len(c.Results) == 0 }
	takesAny := func(c *Constructor) bool { return len(c.Params) > 0 }
	return !slices.ContainsFunc(g.Constructors, incomplete) && slices.ContainsFunc(g.Constructors, takesAny)
}

// cutQuoted splits a line around its first string, which dig wrote with strconv.Quote.
// It drops the space outside that string, which differs between releases of dig.
func cutQuoted(line string) (lead, text, rest string) {
	at := max(strings.IndexByte(line, '"'), 0)
	quoted, err := strconv.QuotedPrefix(line[at:])
	if err != nil {
		return "", "", ""
	}
	text, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
	return strings.Join(strings.Fields(line[:at]), ""), text, strings.TrimSpace(line[at+len(quoted):])
}
