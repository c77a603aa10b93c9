package flagsmith

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

// Format is Flagsmith's environment document or flag list. It is safe for concurrent use.
var Format = exports.Format{Name: "flagsmith", Recognises: recognises, Read: read}

// A page leaves out the fields that hold the API key and users' identifiers.
type page struct {
	Name         string            `json:"name"`
	States       []json.RawMessage `json:"feature_states"`
	HideDisabled *bool             `json:"hide_disabled_flags"`
	Project      struct {
		HideDisabled *bool     `json:"hide_disabled_flags"`
		Segments     []segment `json:"segments"`
	} `json:"project"`
	Identities []identity `json:"identity_overrides"`
}

type identity struct {
	States []json.RawMessage `json:"identity_features"`
}

func readPage(doc document.Document) (p page, err error) {
	if document.IsArray(doc) {
		err = document.Into(doc, &p.States)
	} else {
		err = document.Into(doc, &p)
	}
	return p, err
}

func recognises(doc document.Document) bool {
	// A field of the wrong type leaves the others filled, and is for read to report.
	p, _ := readPage(doc)
	// An environment without flags must not pass for a plain object, API key and all.
	var top struct {
		APIKey json.RawMessage `json:"api_key"`
	}
	return slices.ContainsFunc(p.States, func(entry json.RawMessage) bool { return nameOf(entry) != "" }) ||
		slices.ContainsFunc(p.Identities, func(i identity) bool { return i.States != nil }) ||
		p.States != nil && json.Unmarshal(doc, &top) == nil && top.APIKey != nil
}

func read(docs []document.Document, opts exports.Options) (exports.Flags, error) {
	environment, err := joinPages(docs)
	if err != nil {
		return nil, err
	}
	if environment.Name != "" {
		opts.Use("--environment")
		if opts.Environment != "" && !strings.EqualFold(opts.Environment, environment.Name) {
			return nil, fmt.Errorf("it holds the flags of environment %.60q, not %.60q: fetch them with that environment's key, or correct --environment",
				environment.Name, opts.Environment)
		}
	}
	opts.Use("--flagsmith-enabled")
	features, err := environment.features(context{opts, environment.Name})
	if err != nil {
		return nil, err
	}
	hide := cmp.Or(environment.HideDisabled, environment.Project.HideDisabled)
	flags := exports.Flags{}
	for name, f := range features {
		flags[name] = f.serve(opts.FlagsmithEnabled, hide != nil && *hide)
	}
	return flags, nil
}

// joinPages returns the first page with the identity overrides of all. Later pages
// may repeat its flags or leave them out.
func joinPages(docs []document.Document) (page, error) {
	var joined page
	var identities []identity
	for _, doc := range docs {
		p, err := readPage(doc)
		if err != nil {
			return page{}, err
		}
		identities = append(identities, p.Identities...)
		switch {
		case joined.States == nil:
			joined = p
		case !slices.EqualFunc(p.States, joined.States, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }):
			joined.States = append(joined.States, p.States...)
		}
	}
	if joined.States == nil {
		return page{}, errors.New("it has no feature_states: give Flagsmith's environment document from its first page on, or its list of flags")
	}
	joined.Identities = identities
	return joined, nil
}

// features gathers each flag's states. Like the service, it passes over an
// override of a flag that the environment lacks.
func (p page) features(ctx context) (map[string]*feature, error) {
	features := map[string]*feature{}
	states, err := readStates(p.States, "")
	if err != nil {
		return nil, err
	}
	for _, s := range states {
		features[s.name] = &feature{base: s}
	}
	for _, seg := range p.Project.Segments {
		if states, err = readStates(seg.States, " in a segment's overrides"); err != nil {
			return nil, err
		}
		if len(states) == 0 {
			continue
		}
		matches := seg.reach(ctx)
		for _, s := range states {
			if f := features[s.name]; f != nil {
				f.overrides = append(f.overrides, override{s, matches})
			}
		}
	}
	for _, user := range p.Identities {
		if states, err = readStates(user.States, " in an identity's overrides"); err != nil {
			return nil, err
		}
		for _, s := range states {
			if f := features[s.name]; f != nil {
				f.overrides = append(f.overrides, override{s, reach{anybody: true}})
			}
		}
	}
	return features, nil
}

func readStates(entries []json.RawMessage, where string) ([]state, error) {
	states := make([]state, 0, len(entries))
	seen := map[string]bool{}
	for i, entry := range entries {
		s := state{name: nameOf(entry)}
		switch err := document.Into(document.Document(entry), &s); {
		case s.name == "":
			return nil, fmt.Errorf("flag number %d%s has no feature.name: export the flags again", i+1, where)
		case err != nil:
			return nil, fmt.Errorf("flag %q%s: %w", s.name, where, err)
		case s.Enabled == nil:
			return nil, fmt.Errorf("flag %q%s has no field \"enabled\": export the flags again", s.name, where)
		case seen[s.name]:
			return nil, fmt.Errorf("flag %q is defined twice%s: export one environment, in one go", s.name, where)
		}
		seen[s.name] = true
		states = append(states, s)
	}
	return states, nil
}

func nameOf(entry json.RawMessage) string {
	var named struct{ Feature struct{ Name string } }
	if json.Unmarshal(entry, &named) != nil {
		return ""
	}
	return named.Feature.Name
}
