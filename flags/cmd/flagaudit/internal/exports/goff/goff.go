package goff

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

// Format is GO Feature Flag's flag file. It is safe for concurrent use.
var Format = exports.Format{Name: "goff", Recognises: recognises, Read: read, YAML: dialect}

// The service decodes a file's first document into its own types.
var dialect = document.Dialect{Booleans: []string{"disable", "trackEvents"}, Values: []string{"variations"}, FirstDocument: true}

func recognises(doc document.Document) bool {
	var entries map[string]json.RawMessage
	if document.Into(doc, &entries) != nil {
		return false
	}
	for _, entry := range entries {
		var fields struct{ Variations, DefaultRule json.RawMessage }
		if json.Unmarshal(entry, &fields) == nil && bytes.HasPrefix(fields.Variations, []byte("{")) && fields.DefaultRule != nil {
			return true
		}
	}
	return false
}

func read(docs []document.Document, opts exports.Options) (exports.Flags, error) {
	flags := exports.Flags{}
	defined := false
	for _, doc := range docs {
		var entries map[string]json.RawMessage
		if document.Into(doc, &entries) != nil {
			return nil, errNoDefinition
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if _, twice := flags[key]; twice {
				return nil, fmt.Errorf("flag %q is defined twice: remove one", key)
			}
			f, err := readFlag(entries[key])
			if err != nil {
				return nil, fmt.Errorf("flag %q: %w", key, err)
			}
			defined = defined || f.Variations != nil || f.DefaultRule != nil
			flags[key] = f.serve(opts.Now)
		}
	}
	if len(flags) > 0 && !defined {
		return nil, errNoDefinition
	}
	return flags, nil
}

var errNoDefinition = errors.New("its top-level keys are not flags with variations and a defaultRule: give GO Feature Flag's flag file, or another format")
