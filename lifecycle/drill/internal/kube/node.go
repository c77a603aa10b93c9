package kube

import (
	"fmt"
	"math"
	"time"

	"go.yaml.in/yaml/v3"
)

// file collects what is wrong with the fields that are read from it.
type file struct {
	name string
	errs []error
}

// node is a value in a file. One that is absent or null has no value, and stands
// at the line of the nearest thing that is there.
type node struct {
	file  *file
	key   string
	line  int
	value *yaml.Node
}

func (n node) exists() bool { return n.value != nil }
func (n node) at() Position { return Position{n.file.name, n.line} }

func (n node) failf(format string, args ...any) {
	n.file.errs = append(n.file.errs, fmt.Errorf("%v: %s", n.at(), fmt.Sprintf(format, args...)))
}

func (n node) child(key string, line int, value *yaml.Node) node {
	if value = resolve(value); value != nil && value.ShortTag() == "!!null" {
		value = nil
	}
	return node{n.file, key, line, value}
}

func resolve(value *yaml.Node) *yaml.Node {
	if value != nil && value.Kind == yaml.AliasNode {
		return value.Alias
	}
	return value
}

// is reports whether there is a value of that kind, and fails for one of another.
func (n node) is(kind yaml.Kind, what string) bool {
	if n.exists() && n.value.Kind != kind {
		n.failf("%s is not %s: correct it, or its indentation", n.key, what)
		return false
	}
	return n.exists()
}

// fields returns the entries of a mapping, with those of its merge keys. Of a
// repeated key the last counts, as it does for Helm.
func (n node) fields() map[string]node {
	fields := map[string]node{}
	merged := map[*yaml.Node]bool{} // An anchor may hold its own alias.
	var add func(*yaml.Node)
	add = func(from *yaml.Node) {
		if from = resolve(from); merged[from] {
			return
		}
		merged[from] = true
		if from.Kind == yaml.SequenceNode {
			for _, item := range from.Content {
				add(item)
			}
			return
		}
		var merges []*yaml.Node
		for i := len(from.Content) - 2; i >= 0; i -= 2 {
			key, value := from.Content[i], from.Content[i+1]
			name := resolve(key).Value
			if _, taken := fields[name]; key.ShortTag() == "!!merge" {
				merges = append(merges, value)
			} else if !taken {
				fields[name] = n.child(name, key.Line, value)
			}
		}
		for _, merge := range merges {
			add(merge)
		}
	}
	if n.is(yaml.MappingNode, "a mapping") {
		add(n.value)
	}
	return fields
}

func (n node) get(path ...string) node {
	for _, key := range path {
		field, found := n.fields()[key]
		if !found {
			field = n.child(key, n.line, nil)
		}
		n = field
	}
	return n
}

func (n node) items() (items []node) {
	if n.is(yaml.SequenceNode, "a list") {
		for _, item := range n.value.Content {
			items = append(items, n.child("an item of "+n.key, item.Line, item))
		}
	}
	return items
}

func (n node) text() string {
	if !n.is(yaml.ScalarNode, "text") {
		return ""
	}
	return n.value.Value
}

func (n node) texts() (texts []string) {
	for _, item := range n.items() {
		texts = append(texts, item.text())
	}
	return texts
}

// isTrue also takes "yes" and "on", as the YAML 1.1 of kubectl does.
func (n node) isTrue() bool {
	var is bool
	return n.exists() && n.value.Decode(&is) == nil && is
}

// number returns zero for a field that is absent.
func (n node) number() int {
	if !n.is(yaml.ScalarNode, "a number") {
		return 0
	}
	var number float64
	switch err := n.value.Decode(&number); {
	case err == nil && number == math.Trunc(number) && number >= 0 && number <= math.MaxInt32:
		return int(number)
	case digits.MatchString(n.value.Value) && n.value.ShortTag() == "!!str":
		n.failf("%s is the text %q, which the API server refuses: drop the quotes", n.key, n.value.Value)
	case placeholder.MatchString(n.value.Value):
		n.failf("%v", errTemplate)
	default:
		n.failf("%s is %q: write a whole number from 0 to %d, without a unit", n.key, n.value.Value, math.MaxInt32)
	}
	return 0
}

func (n node) seconds() time.Duration { return time.Duration(n.number()) * time.Second }
