package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Aliases may repeat this many bytes, plus so many for each byte of the text, up
// to MaxSize.
const (
	aliasAllowance = 1 << 20
	aliasFactor    = 50
)

var errAliases = errors.New("its YAML aliases expand beyond the limit: write the repeated parts out")

func fromYAML(text []byte, dialect Dialect) (docs []Document, err error) {
	if yamlItems(text) > maxItems {
		return nil, errItems
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	w := yamlWriter{allowance: min(aliasAllowance+aliasFactor*len(text), MaxSize), room: MaxSize}
	empty := errEmpty
	for first := true; ; first = false {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, yamlError(err)
		}
		for _, node := range root.Content {
			w.out, w.dialect = nil, dialect
			switch {
			case node.ShortTag() == "!!null":
				continue
			case isKubernetes(node):
				w.dialect = kubernetes
			case dialect.FirstDocument && !first:
				empty = errors.New("its first YAML document is empty, and the service loads no other: remove the extra ---")
				continue
			}
			if err := w.value(node, field{}, 0, false); err != nil {
				return nil, err
			}
			if w.out[0] != '{' && w.out[0] != '[' {
				return nil, atLine(node.Line, errors.New("it is plain text, perhaps an error message, and not JSON, YAML or TOML with flags: check the address and the credentials"))
			}
			docs = append(docs, w.out)
		}
	}
	if len(docs) == 0 {
		return nil, empty
	}
	return docs, nil
}

func yamlError(err error) error {
	// The parser's messages are fixed, but for this one. A secret can start with "*".
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(problem, "unknown anchor") {
		problem = "an alias has no anchor"
	}
	remedy := "check the quotes and the indentation"
	if i := slices.IndexFunc(yamlRemedies, func(known yamlRemedy) bool { return strings.Contains(problem, known.problem) }); i >= 0 {
		remedy = yamlRemedies[i].remedy
	}
	return fmt.Errorf("%s: not valid YAML; %s", problem, remedy)
}

type yamlRemedy struct{ problem, remedy string }

var yamlRemedies = []yamlRemedy{
	{"no anchor", "define it earlier, or quote a value that starts with *"},
	{"cannot start any token", "indent with plain spaces, not tabs, and quote a value that starts with @, % or `"},
	{"tab character", "indent with plain spaces, not tabs"},
	{"mapping values are not allowed", `check the indentation, and quote a value that holds ": "`},
	{"could not find expected ':'", "put a colon and a space after the key"},
	{"unexpected end of stream", "close the quote, or export the flags again if the file is cut short"},
	{"expected ',' or", "close the bracket, and put commas between its items"},
	{"escape", `write a backslash as \\, or use single quotes`},
}

// A yamlWriter writes nodes as JSON. Decoding into Go values would round large
// integers and turn dates into instants.
type yamlWriter struct {
	dialect   Dialect
	out       []byte
	room      int // the bytes that scalars may still take, in all documents
	allowance int // what aliases may still repeat
}

// visit returns the node that n stands for, and whether an alias has led to it.
func (w *yamlWriter) visit(n *yaml.Node, depth int, aliased bool) (*yaml.Node, bool, error) {
	line := n.Line
	if n.Kind == yaml.AliasNode {
		n, aliased = n.Alias, true
	}
	if aliased {
		const punctuation = 4
		if w.allowance -= len(n.Value) + punctuation; w.allowance < 0 {
			return nil, false, atLine(line, errAliases)
		}
	}
	if depth >= MaxDepth && n.Kind != yaml.ScalarNode {
		return nil, false, atLine(line, errTooDeep)
	}
	return n, aliased, nil
}

func (w *yamlWriter) value(n *yaml.Node, at field, depth int, aliased bool) error {
	n, aliased, err := w.visit(n, depth, aliased)
	if err != nil {
		return err
	}
	switch n.Kind {
	case yaml.MappingNode:
		w.out = append(w.out, '{')
		err = w.members(n, at, map[string]bool{}, depth, aliased)
		w.out = append(w.out, '}')
		return err
	case yaml.SequenceNode:
		w.out = append(w.out, '[')
		for i, element := range n.Content {
			if i > 0 {
				w.out = append(w.out, ',')
			}
			if err := w.value(element, at, depth+1, aliased); err != nil {
				return err
			}
		}
		w.out = append(w.out, ']')
		return nil
	}
	value, err := w.dialect.scalar(n, at)
	if err != nil {
		return atLine(n.Line, err)
	}
	return w.write(value)
}

func (w *yamlWriter) write(scalar any) error {
	text, err := json.Marshal(scalar)
	if w.room -= len(text); w.room < 0 {
		return fmt.Errorf("as JSON, %w", errTooLarge)
	}
	w.out = append(w.out, text...)
	return err
}

// members writes those of a mapping's members that are not yet written: its own,
// and then the merged ones.
func (w *yamlWriter) members(mapping *yaml.Node, at field, written map[string]bool, depth int, aliased bool) error {
	own := map[string]bool{}
	var merges []*yaml.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, _, err := w.visit(mapping.Content[i], depth, aliased)
		switch {
		case err != nil:
			return err
		case key.Kind != yaml.ScalarNode:
			return atLine(key.Line, errors.New("a key is a list or a mapping, as in an unrendered template: render it first, as with helm template"))
		case key.ShortTag() == "!!merge":
			merges = append(merges, mapping.Content[i+1])
			continue
		}
		name := w.dialect.key(key)
		if name != key.Value && slices.Contains(w.dialect.Quoted, key.Value) {
			return atLine(key.Line, fmt.Errorf("the service's YAML 1.1 reads the key %s as %s: write %[1]q", key.Value, name))
		}
		if own[name] {
			return atLine(mapping.Content[i].Line, duplicateKey(name))
		}
		if own[name] = true; written[name] {
			continue
		}
		if len(written) > 0 {
			w.out = append(w.out, ',')
		}
		written[name] = true
		if err := w.write(name); err != nil {
			return err
		}
		w.out = append(w.out, ':')
		if err := w.value(mapping.Content[i+1], w.dialect.member(at, name), depth+1, aliased); err != nil {
			return err
		}
	}
	return w.merge(merges, at, written, depth+1, aliased)
}

func (w *yamlWriter) merge(sources []*yaml.Node, at field, written map[string]bool, depth int, aliased bool) error {
	for _, source := range sources {
		n, aliased, err := w.visit(source, depth, aliased)
		switch {
		case err != nil:
		case n.Kind == yaml.MappingNode:
			err = w.members(n, at, written, depth, aliased)
		case n.Kind == yaml.SequenceNode:
			err = w.merge(n.Content, at, written, depth+1, aliased)
		default:
			err = atLine(source.Line, errors.New("<< merges something that is not a mapping: correct it"))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
