package goff

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

// A file holds flags by key.
type file struct {
	entries map[string]json.RawMessage
	isYAML  bool
	// enrichment holds the attributes that the relay proxy sets in every context.
	enrichment map[string]any
}

// yamlFields matter in YAML alone: the service's JSON and TOML decoders take any letter case.
var yamlFields = exports.Fields{
	Names: strings.Fields(`bucketingKey date defaultRule disable end experimentation initial name percentage
		progressiveRollout query scheduledRollout start targeting variation variations`),
	Opaque: []string{"percentage", "variations"},
}

func holdsFlag(entries map[string]json.RawMessage) bool {
	for _, entry := range entries {
		var fields struct{ Variations, DefaultRule json.RawMessage }
		if json.Unmarshal(entry, &fields) == nil && bytes.HasPrefix(fields.Variations, []byte("{")) && fields.DefaultRule != nil {
			return true
		}
	}
	return false
}

// unwrap returns the flag files in a document. That is a flag file itself, the
// relay proxy's answer to POST /v1/flag/configuration, or a Kubernetes object.
func unwrap(doc document.Document, isYAML bool, budget *document.Budget) ([]file, error) {
	top := document.Members(doc)
	switch {
	case top == nil:
		return nil, errNoDefinition
	case holdsFlag(top):
	case top["apiVersion"] != nil && top["kind"] != nil:
		return unwrapObject(doc, budget)
	case holdsFlag(document.Members(top["flags"])):
		var answer struct {
			Flags      map[string]json.RawMessage `json:"flags"`
			Enrichment map[string]any             `json:"evaluationContextEnrichment"`
		}
		err := document.Into(doc, &answer)
		return []file{{entries: answer.Flags, enrichment: answer.Enrichment}}, err
	}
	return []file{{entries: top, isYAML: isYAML}}, nil
}

// unwrapObject returns the flag files in a ConfigMap, or in those of a list.
func unwrapObject(doc document.Document, budget *document.Budget) (files []file, err error) {
	var object struct {
		Kind  string
		Data  map[string]any
		Items []json.RawMessage
	}
	if document.Into(doc, &object) != nil || !slices.Contains([]string{"ConfigMap", ""}, strings.TrimSuffix(object.Kind, "List")) {
		return nil, nil
	}
	for _, item := range object.Items {
		held, err := unwrapObject(document.Document(item), budget)
		if err != nil {
			return nil, err
		}
		files = append(files, held...)
	}
	for _, key := range slices.Sorted(maps.Keys(object.Data)) {
		content, _ := object.Data[key].(string)
		if !strings.Contains(content, "defaultRule") || !strings.Contains(content, "variations") {
			continue
		}
		docs, err := budget.Decode([]byte(content), dialect)
		if err != nil {
			return nil, fmt.Errorf("the ConfigMap's key %.200q: %w", key, err)
		}
		if entries := document.Members(docs[0]); holdsFlag(entries) {
			files = append(files, file{entries: entries, isYAML: document.IsYAML([]byte(content))})
		}
	}
	return files, nil
}
