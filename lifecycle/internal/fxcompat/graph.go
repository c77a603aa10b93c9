package fxcompat

import (
	"path"
	"reflect"
	"slices"
	"strings"
)

// Key is a value as the graph spells it: "*sql.DB" or "*sql.DB[name=replica]".
// Packages have their short names only.
type Key string

// KeyOf returns the key of a type, with its name if it has one.
func KeyOf(t reflect.Type, name string) Key {
	if name == "" {
		return Key(t.String())
	}
	return Key(t.String() + "[name=" + name + "]")
}

// Type returns the key without its name or group.
func (k Key) Type() string {
	t, _, _ := strings.Cut(string(k), "[name=")
	t, _, _ = strings.Cut(t, "[group=")
	return t
}

// String leaves out the number that tells a group's members apart.
func (k Key) String() string {
	if strings.Contains(string(k), "[group=") {
		return strings.TrimRight(string(k), "0123456789")
	}
	return string(k)
}

// annotatedName is the one name that the graph has for every function under
// fx.Annotate or fx.Supply.
const annotatedName = "reflect.makeFuncStub"

// Constructor is one function that was given to fx.Provide.
type Constructor struct {
	Package, Name   string
	Params, Results []Key
}

// Function returns the name that a stack frame has.
func (c *Constructor) Function() string {
	// The linker escapes the dots in a path's last element, and dig undoes that.
	dir, last := path.Split(c.Package)
	return dir + strings.ReplaceAll(last, ".", "%2e") + "." + c.plainName()
}

// plainName leaves out the mark of a method value's wrapper, which has no frame.
func (c *Constructor) plainName() string { return strings.TrimSuffix(c.Name, "-fm") }

// String returns a short name for messages.
func (c *Constructor) String() string {
	if c.Function() == annotatedName {
		return "fx.Supply or an annotated constructor"
	}
	return path.Base(c.Package) + "." + c.plainName()
}

// Graph is an application's constructors.
type Graph struct {
	Constructors []*Constructor
	providers    map[Key][]*Constructor // There are several if modules each have a private one.
	members      map[Key][]Key          // These are the members of each value group.
	decorators   map[Key][]Decorator
}

// WithDecorators adds what fx's graph leaves out, and returns g.
func (g *Graph) WithDecorators(decorators []Decorator) *Graph {
	g.decorators = make(map[Key][]Decorator, len(decorators))
	for _, d := range decorators {
		g.decorators[d.Result] = append(g.decorators[d.Result], d)
	}
	return g
}

// ProvidersOf returns the constructors of a value.
func (g *Graph) ProvidersOf(key Key) []*Constructor { return g.providers[key] }

// DecoratorsOf returns the decorators of a value, in any module.
func (g *Graph) DecoratorsOf(key Key) []Decorator { return g.decorators[key] }

// IsReplaced reports whether a decorator at the root keeps the value's constructors
// from being called for it, by not taking the value.
func (g *Graph) IsReplaced(key Key) bool {
	return slices.ContainsFunc(g.decorators[key], func(d Decorator) bool { return d.AtRoot && !slices.Contains(d.Params, key) })
}

// Inputs is a value and all that it is built from.
type Inputs struct {
	Keys      map[Key]bool
	Functions map[string]bool // These are the names of their constructors.
}

// TransitiveInputs follows the parameters of constructors and decorators from key, but
// leaves out the values in opaque. The graph shows no modules, so it follows every
// private constructor of a key, and every module's decorator.
func (g *Graph) TransitiveInputs(key Key, opaque ...Key) Inputs {
	inputs := Inputs{Keys: map[Key]bool{}, Functions: map[string]bool{}}
	var visit func(keys ...Key)
	visit = func(keys ...Key) {
		for _, k := range keys {
			if inputs.Keys[k] || slices.Contains(opaque, k) {
				continue
			}
			inputs.Keys[k] = true
			visit(g.members[k]...)
			for _, d := range g.decorators[k] {
				visit(d.Params...)
			}
			if g.IsReplaced(k) {
				continue
			}
			for _, c := range g.providers[k] {
				inputs.Functions[c.Function()] = true
				visit(c.Params...)
			}
		}
	}
	visit(key)
	return inputs
}
