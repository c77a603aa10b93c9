package kube

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	errTemplate = errors.New("the file is an unrendered template: pass the output of helm template, or of whatever fills it in")

	digits = regexp.MustCompile(`^\d+$`)
	// placeholder is what a template leaves where a number or a port belongs.
	placeholder = regexp.MustCompile(`\{\{|^\$[{(A-Z]`)
	// action finds a template's action outside quotes and comments.
	action = regexp.MustCompile(`(?m)^[^#"'\n]*\{[{%]`)
	// helmAction goes by Helm's own names, since rendered text may hold other programs' templates.
	helmAction = regexp.MustCompile(`\{\{[^}]*(\.(Values|Release|Chart)\b|\binclude ")`)
	// yamlLine is how the YAML library's errors begin.
	yamlLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

// documents returns the top-level values of a YAML or JSON file.
func (f *file) documents() ([]node, error) {
	data, err := os.ReadFile(f.name)
	if err != nil {
		return nil, fmt.Errorf("%w: name a rendered file, relative to the test's package", err)
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data); err != nil {
		return nil, fmt.Errorf("%s: %w: save it as UTF-8", f.name, err)
	}
	data = bytes.ReplaceAll(data, []byte("\uFEFF"), nil) // Files that were joined have one each.

	values, err := decodeJSON(data)
	if err != nil {
		values, err = decodeYAML(data)
	}
	if err != nil {
		return nil, f.explain(data, err)
	}
	var documents []node
	for _, value := range values {
		if found := find(value, isAction); found != nil {
			return nil, fmt.Errorf("%v: %w", Position{f.name, found.Line}, errTemplate)
		}
		documents = append(documents, node{file: f}.child("the document", value.Line, value))
	}
	return documents, nil
}

func (f *file) explain(data []byte, err error) error {
	if found := action.FindIndex(data); found != nil {
		return fmt.Errorf("%v: %w", Position{f.name, 1 + bytes.Count(data[:found[0]], []byte("\n"))}, errTemplate)
	}
	place, problem := f.name, err.Error()
	if prefix := yamlLine.FindStringSubmatch(problem); prefix != nil {
		place, problem = strings.TrimSuffix(place+":"+prefix[1], ":"), problem[len(prefix[0]):]
	}
	return fmt.Errorf("%s: the file is neither YAML nor JSON (%s): correct it", place, problem)
}

// isAction recognises {{ x }}, which YAML reads as a mapping whose key is a mapping.
func isAction(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle != 0 && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode
}

// find returns the first node that matches. It follows no alias.
func find(n *yaml.Node, matches func(*yaml.Node) bool) *yaml.Node {
	if matches(n) {
		return n
	}
	for _, inner := range n.Content {
		if found := find(inner, matches); found != nil {
			return found
		}
	}
	return nil
}

func decodeYAML(data []byte) (values []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		values = append(values, document.Content...)
	}
}

// decodeJSON reads what kubectl takes and YAML does not: one object after
// another, as jq prints them, and escaped surrogate pairs.
func decodeJSON(data []byte) ([]*yaml.Node, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	open := []*yaml.Node{{}}
	for line, read := 1, int64(0); ; read = decoder.InputOffset() {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && len(open) == 1 {
			return open[0].Content, nil
		} else if err != nil {
			return nil, err
		}
		line += bytes.Count(data[read:decoder.InputOffset()], []byte("\n"))
		value, parent := &yaml.Node{Kind: yaml.ScalarNode, Line: line}, open[len(open)-1]
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			value.Kind, open = yaml.MappingNode, append(open, value)
		case json.Delim('['):
			value.Kind, open = yaml.SequenceNode, append(open, value)
		case nil:
			value.Tag = "!!null"
		default:
			value.Value = fmt.Sprint(token)
			if _, quoted := token.(string); quoted {
				value.Tag = "!!str"
			}
		}
		parent.Content = append(parent.Content, value)
	}
}
