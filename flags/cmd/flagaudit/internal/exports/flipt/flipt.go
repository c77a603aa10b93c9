package flipt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

// Format is Flipt's features file. It is safe for concurrent use.
var Format = exports.Format{Name: "flipt", Recognises: recognises, Read: read, YAML: dialect}

// Flipt decodes every document into its own types.
var dialect = document.Dialect{Booleans: []string{"flags.enabled", "variants.default", "segment.value", "threshold.value"}}

type fields map[string]json.RawMessage

func (f fields) hasAny(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f[name] != nil })
}

func recognises(doc document.Document) bool {
	var top struct{ Flags []json.RawMessage }
	return document.Into(doc, &top) == nil && slices.ContainsFunc(top.Flags, func(entry json.RawMessage) bool {
		var f fields
		return json.Unmarshal(entry, &f) == nil && f.isFlag()
	})
}

func (f fields) isFlag() bool {
	return f.hasAny("key") && f.hasAny("name", "enabled", "type", "rules", "rollouts") && !f.isForeign()
}

// isForeign reports a field of flagd, OFREP or LaunchDarkly.
func (f fields) isForeign() bool {
	return f.hasAny("state", "value", "reason", "errorCode", "variations")
}

func read(docs []document.Document, opts exports.Options) (exports.Flags, error) {
	files, err := chooseNamespace(docs, opts)
	if err != nil {
		return nil, err
	}
	segments, err := readSegments(files, opts)
	if err != nil {
		return nil, err
	}
	flags := exports.Flags{}
	for _, file := range files {
		for i, entry := range file.Flags {
			key, ok := keyOf(entry)
			if !ok {
				return nil, fmt.Errorf("entry %d of flags has no key: give it one", i+1)
			}
			if _, twice := flags[string(key)]; twice {
				return nil, fmt.Errorf("flag %q is defined twice: remove one", key)
			}
			var mistake string
			if opts.YAML {
				entry, mistake = yamlFields.Exact(entry)
			}
			served, err := readFlag(entry, segments, formatVersion(file.Version))
			if err != nil {
				return nil, fmt.Errorf("flag %q: %w", key, err)
			}
			served.Invalid = mistake
			flags[string(key)] = served
		}
	}
	return flags, nil
}

func chooseNamespace(docs []document.Document, opts exports.Options) ([]*file, error) {
	byNamespace := map[string][]*file{}
	var held []string
	for _, doc := range docs {
		var f *file
		if err := document.Into(doc, &f); err != nil {
			return nil, err
		}
		if f != nil {
			name := cmp.Or(string(f.Namespace.Key), "default")
			byNamespace[name] = append(byNamespace[name], f)
			held = append(held, name)
		}
	}
	chosen, err := opts.ChooseFlagSet(held)
	return byNamespace[chosen], err
}

func keyOf(entry json.RawMessage) (key text, ok bool) {
	var keyed struct{ Key text }
	err := json.Unmarshal(entry, &keyed)
	return keyed.Key, err == nil && keyed.Key != ""
}

func readFlag(entry json.RawMessage, segments segments, version formatVersion) (exports.Flag, error) {
	var present fields
	if err := document.Into(document.Document(entry), &present); err != nil {
		return exports.Flag{}, err
	}
	switch {
	case present.isForeign():
		return exports.Flag{}, errors.New("it has fields of another service: choose another format")
	case present.hasAny("namespaceKey", "createdAt"):
		return exports.Flag{}, errors.New("it comes from Flipt's API, which does not list all that decides a flag: give the output of `flipt export`, or the features file")
	}
	var f flag
	if err := document.Into(document.Document(entry), &f); err != nil {
		return exports.Flag{}, err
	}
	switch f.Type {
	case "BOOLEAN_FLAG_TYPE":
		return f.serveBoolean(segments)
	case "VARIANT_FLAG_TYPE", "":
		return f.serveVariants(segments, version)
	}
	return exports.Flag{}, fmt.Errorf("its type %q is unknown: write BOOLEAN_FLAG_TYPE or VARIANT_FLAG_TYPE", f.Type)
}
