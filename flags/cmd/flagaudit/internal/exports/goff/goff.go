package goff

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

// Format is GO Feature Flag's flag file. It is safe for concurrent use.
var Format = exports.Format{Name: "goff", Recognises: recognises, Read: read, YAML: dialect}

// The service decodes a file's first document into its own types.
var dialect = document.Dialect{Booleans: []string{"disable", "trackEvents"}, Values: []string{"variations"}, FirstDocument: true}

func recognises(doc document.Document) bool {
	files, err := unwrap(doc, false, new(document.Budget))
	return err != nil && !errors.Is(err, errNoDefinition) || slices.ContainsFunc(files, func(f file) bool { return holdsFlag(f.entries) })
}

func read(docs []document.Document, opts exports.Options) (exports.Flags, error) {
	var files []file
	for _, doc := range docs {
		held, err := unwrap(doc, opts.YAML, opts.Budget)
		if err != nil {
			return nil, err
		}
		files = append(files, held...)
	}
	flags := exports.Flags{}
	defined := false
	for _, file := range files {
		for _, key := range slices.Sorted(maps.Keys(file.entries)) {
			if _, twice := flags[key]; twice {
				return nil, fmt.Errorf("flag %q is defined twice: remove one", key)
			}
			entry, mistake := file.entries[key], ""
			if file.isYAML {
				entry, mistake = yamlFields.Exact(entry)
			}
			f, err := readFlag(entry)
			if err != nil {
				return nil, fmt.Errorf("flag %q: %w", key, err)
			}
			defined = defined || f.Variations != nil || f.DefaultRule != nil
			served := f.serve(opts, file.enrichment)
			if mistake != "" {
				served.Invalid = strings.TrimSuffix(mistake+"; "+served.Invalid, "; ")
			}
			flags[key] = served
		}
	}
	if len(flags) > 0 && !defined {
		return nil, errNoDefinition
	}
	return flags, nil
}

var errNoDefinition = errors.New("its top-level keys are not flags with variations and a defaultRule: give GO Feature Flag's flag file, or another format")
