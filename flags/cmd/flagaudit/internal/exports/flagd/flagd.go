// Package flagd reads flagd's flag definitions, bare or inside Kubernetes objects.
//
// Targeting is JsonLogic. It is not run, since most of the context is not known:
// the reader works out which variants it can reach, and which one the users get
// whom no condition singles out. Calls are taken to carry a targeting key.
package flagd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// Format reads flagd's JSON and YAML, FeatureFlag resources and ConfigMaps.
var Format = exports.Format{Name: "flagd", Recognises: recognises, Read: read, YAML: dialect}

// flagd converts a file's first document to JSON.
var dialect = document.Dialect{Untyped: true, FirstDocument: true}

// A definition is what flagd loads from one source.
type definition struct {
	Flags      json.RawMessage `json:"flags"`
	Evaluators map[string]any  `json:"$evaluators"`
	Metadata   metadata        `json:"metadata"`
}

type metadata struct {
	FlagSetID string `json:"flagSetId"`
}

type flag struct {
	Key            string                     `json:"key"`
	State          string                     `json:"state"`
	Variants       map[string]flagvalue.Value `json:"variants"`
	DefaultVariant any                        `json:"defaultVariant"`
	Targeting      any                        `json:"targeting"`
	Metadata       metadata                   `json:"metadata"`

	evaluators map[string]any
	resource   resource
	mistake    string // a field in the wrong letter case
}

func recognises(doc document.Document) bool {
	if !isKubernetes(doc) {
		return isDefinition(doc)
	}
	sources, err := unwrap(doc, new(document.Budget))
	return err != nil || len(sources) > 0
}

func isDefinition(doc document.Document) bool {
	var top struct{ Flags json.RawMessage }
	if document.Into(doc, &top) != nil {
		return false
	}
	entries, _ := entriesOf(top.Flags)
	return slices.ContainsFunc(entries, func(e entry) bool {
		var fields struct{ State, Variants, DefaultVariant json.RawMessage }
		return json.Unmarshal(e.text, &fields) == nil &&
			(fields.DefaultVariant != nil || fields.State != nil && fields.Variants != nil)
	})
}

func read(docs []document.Document, opts exports.Options) (exports.Flags, error) {
	var all []flag
	for _, doc := range docs {
		sources, err := unwrap(doc, opts.Budget)
		if err != nil {
			return nil, err
		}
		for _, source := range sources {
			flags, err := source.flags()
			if err != nil {
				return nil, source.resource.blame(err)
			}
			all = append(all, flags...)
		}
	}
	chosen, err := chooseFlagSet(all, opts)
	if err != nil {
		return nil, err
	}
	flags := make(exports.Flags, len(chosen))
	refs := &expander{nodesLeft: maxExpandedNodes}
	for _, f := range chosen {
		if flags[f.Key], err = f.served(refs, opts); err != nil {
			return nil, f.resource.blame(fmt.Errorf("flag %.200q: %w", f.Key, err))
		}
	}
	return flags, nil
}

type entry struct {
	key  string // empty in the array form
	text json.RawMessage
}

func entriesOf(flags json.RawMessage) (entries []entry, err error) {
	if bytes.HasPrefix(flags, []byte("[")) {
		var list []json.RawMessage
		err = json.Unmarshal(flags, &list)
		for _, text := range list {
			entries = append(entries, entry{text: text})
		}
		return entries, err
	}
	var byKey map[string]json.RawMessage
	if json.Unmarshal(flags, &byKey) != nil {
		return nil, errors.New(`it has no "flags" object: export the flags again`)
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		entries = append(entries, entry{key, byKey[key]})
	}
	return entries, nil
}

// resourceFields matter in a FeatureFlag alone: Kubernetes minds their letter case, and flagd does not.
var resourceFields = exports.Fields{
	Names:  []string{"defaultVariant", "metadata", "state", "targeting", "variants"},
	Opaque: []string{"metadata", "targeting", "variants"},
}

func (s source) flags() ([]flag, error) {
	var def definition
	if err := document.Into(s.definition, &def); err != nil {
		return nil, err
	}
	entries, err := entriesOf(def.Flags)
	if err != nil {
		return nil, err
	}
	flags := make([]flag, len(entries))
	for i, e := range entries {
		f := flag{evaluators: def.Evaluators, resource: s.resource}
		if s.resource.name != "" && s.resource.file == "" {
			e.text, f.mistake = resourceFields.Exact(e.text)
		}
		err := document.Into(document.Document(e.text), &f)
		if f.Key = cmp.Or(e.key, f.Key); f.Key == "" {
			return nil, fmt.Errorf(`entry %d of "flags" has no key: give it one`, i+1)
		}
		if err := cmp.Or(err, f.validate()); err != nil {
			return nil, fmt.Errorf("flag %.200q: %w", f.Key, err)
		}
		f.Metadata.FlagSetID = cmp.Or(f.Metadata.FlagSetID, def.Metadata.FlagSetID, unnamedSet)
		flags[i] = f
	}
	return flags, nil
}

func (f flag) validate() error {
	name, isName := f.DefaultVariant.(string)
	_, defined := f.Variants[name]
	switch {
	case f.State != "ENABLED" && f.State != "DISABLED":
		return errors.New(`"state" must be ENABLED or DISABLED, in capitals`)
	case len(f.Variants) == 0 && f.State == "ENABLED":
		return errors.New(`it has no "variants": add them, or restore the file`)
	case f.DefaultVariant != nil && !isName:
		return errors.New(`"defaultVariant" is not a string, so flagd refuses the file: put it in quotes`)
	case name != "" && !defined:
		return errors.New(`"defaultVariant" names none of its variants, so flagd refuses the file: correct it`)
	}
	return nil
}

func (f flag) served(refs *expander, opts exports.Options) (served exports.Flag, err error) {
	for _, name := range slices.Sorted(maps.Keys(f.Variants)) {
		if value := f.Variants[name]; value != nil {
			served.Variants = append(served.Variants, value)
		}
	}
	if served.Outcome = exports.Caller(); f.State == "ENABLED" {
		rule := refs.expand(f.Targeting, f.evaluators)
		if refs.nodesLeft < 0 {
			return exports.Flag{}, errExpansion
		}
		served.Outcome, served.Invalid = analyse(f, rule, opts)
	}
	served.Invalid = cmp.Or(f.mistake, served.Invalid)
	return served, nil
}
