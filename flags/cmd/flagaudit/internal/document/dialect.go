package document

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// A Dialect says how a service reads YAML, on which parsers disagree. The zero
// value is YAML 1.2, with dates kept as text and every document read. A Kubernetes
// object is always read as Kubernetes reads it, whichever service it is for.
type Dialect struct {
	// Version11 makes booleans of unquoted yes, no, on, off, y and n, in keys too,
	// and keeps times exactly as written.
	Version11 bool
	// Quoted names the fields that Version11 would hide from the service. Without quotes they
	// are refused, since the file may as well be a converted copy of what is served.
	Quoted []string
	// Untyped is for a service that converts the whole file to JSON first: an unquoted
	// date becomes an RFC 3339 time, and a key such as True or 1.0 is spelled as Go prints it.
	Untyped bool
	// Booleans names the fields, as NAME or PARENT.NAME, that the service declares
	// as booleans. They take YAML 1.1's words, also in quotes.
	Booleans []string
	// Values names the fields that hold flags' values. Booleans does not apply inside
	// them, and an unquoted date becomes an RFC 3339 time.
	Values []string
	// FirstDocument is for a service that loads the first document and ignores the rest.
	FirstDocument bool
}

var kubernetes = Dialect{Version11: true}

// IsZero reports whether d is the zero value.
func (d Dialect) IsZero() bool {
	return !d.Version11 && !d.Untyped && !d.FirstDocument && d.Booleans == nil && d.Values == nil
}

func isKubernetes(root *yaml.Node) bool {
	found := 0
	for i := 0; root.Kind == yaml.MappingNode && i+1 < len(root.Content); i += 2 {
		if name := root.Content[i].Value; (name == "apiVersion" || name == "kind") && root.Content[i+1].Kind == yaml.ScalarNode {
			found++
		}
	}
	return found == 2
}

// A field is where a value stands. The elements of a list stand in the list's field.
type field struct {
	parent, name string
	inValue      bool // whether it is part of a flag's value
}

func (d Dialect) member(of field, name string) field {
	// A member of the root may be a flag, whose key can be any word.
	return field{of.name, name, of.inValue || of.name != "" && slices.Contains(d.Values, name)}
}

func (d Dialect) isBoolean(f field) bool {
	return !f.inValue && (slices.Contains(d.Booleans, f.name) || slices.Contains(d.Booleans, f.parent+"."+f.name))
}

func boolean11(word string) (value, ok bool) {
	switch word {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
		return true, true
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}
