package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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

func fromYAML(text []byte) (docs []Document, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	w := yamlWriter{allowance: min(aliasAllowance+aliasFactor*len(text), MaxSize)}
	for {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, yamlError(err)
		}
		for _, node := range root.Content {
			if node.ShortTag() == "!!null" {
				continue
			}
			w.out = nil
			if err := w.value(node, 0, false); err != nil {
				return nil, err
			}
			if w.out[0] != '{' && w.out[0] != '[' {
				return nil, atLine(node.Line, errors.New("it is plain text, perhaps an error message, and not JSON, YAML or TOML with flags: check the address and the credentials"))
			}
			docs = append(docs, w.out)
		}
	}
	if len(docs) == 0 {
		return nil, errEmpty
	}
	return docs, nil
}

func yamlError(err error) error {
	// The parser's messages are fixed, but for this one. A secret can start with "*".
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(problem, "unknown anchor") {
		problem = "an alias has no anchor"
	}
	return fmt.Errorf("%s: not valid YAML; check the quotes, and indent with plain spaces, not tabs", problem)
}

// A yamlWriter writes nodes as JSON. Decoding into Go values would round large
// integers and turn dates into instants.
type yamlWriter struct {
	out       []byte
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

func (w *yamlWriter) value(n *yaml.Node, depth int, aliased bool) error {
	n, aliased, err := w.visit(n, depth, aliased)
	if err != nil {
		return err
	}
	switch n.Kind {
	case yaml.MappingNode:
		w.out = append(w.out, '{')
		err = w.members(n, map[string]bool{}, depth, aliased)
		w.out = append(w.out, '}')
		return err
	case yaml.SequenceNode:
		w.out = append(w.out, '[')
		for i, element := range n.Content {
			if i > 0 {
				w.out = append(w.out, ',')
			}
			if err := w.value(element, depth+1, aliased); err != nil {
				return err
			}
		}
		w.out = append(w.out, ']')
		return nil
	}
	value, err := scalar(n)
	if err != nil {
		return atLine(n.Line, err)
	}
	return w.write(value)
}

func (w *yamlWriter) write(scalar any) error {
	text, err := json.Marshal(scalar)
	w.out = append(w.out, text...)
	return err
}

// members writes those of a mapping's members that are not yet written: its own,
// and then the merged ones.
func (w *yamlWriter) members(mapping *yaml.Node, written map[string]bool, depth int, aliased bool) error {
	own := map[string]bool{}
	var merges []*yaml.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, _, err := w.visit(mapping.Content[i], depth, aliased)
		switch {
		case err != nil:
			return err
		case key.Kind != yaml.ScalarNode:
			return atLine(key.Line, errors.New("a key is a list or a mapping, as in a template: render it first"))
		case key.ShortTag() == "!!merge":
			merges = append(merges, mapping.Content[i+1])
			continue
		case own[key.Value]:
			return atLine(mapping.Content[i].Line, duplicateKey(key.Value))
		}
		if own[key.Value] = true; written[key.Value] {
			continue
		}
		if len(written) > 0 {
			w.out = append(w.out, ',')
		}
		written[key.Value] = true
		if err := w.write(key.Value); err != nil {
			return err
		}
		w.out = append(w.out, ':')
		if err := w.value(mapping.Content[i+1], depth+1, aliased); err != nil {
			return err
		}
	}
	return w.merge(merges, written, depth+1, aliased)
}

func (w *yamlWriter) merge(sources []*yaml.Node, written map[string]bool, depth int, aliased bool) error {
	for _, source := range sources {
		n, aliased, err := w.visit(source, depth, aliased)
		switch {
		case err != nil:
		case n.Kind == yaml.MappingNode:
			err = w.members(n, written, depth, aliased)
		case n.Kind == yaml.SequenceNode:
			err = w.merge(n.Content, written, depth+1, aliased)
		default:
			err = atLine(source.Line, errors.New("<< merges something that is not a mapping: correct it"))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
