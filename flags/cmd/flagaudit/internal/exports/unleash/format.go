package unleash

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

// Format reads Unleash's client API answers and exports.
var Format = exports.Format{Name: "unleash", Recognises: recognises, Read: read}

const mend = "correct it, or export the flags again"

// A body is one document: an export, or an answer of the client API.
type body struct {
	Features     []json.RawMessage `json:"features"`
	Segments     []segment         `json:"segments"`
	exportTables `json:"-"`

	answeredFor string // the environment that an answer of the client API names
}

// unwrap returns the object that holds "features", and its members.
func unwrap(doc document.Document) (document.Document, map[string]json.RawMessage) {
	top := document.Members(doc)
	if state := top["state"]; state != nil && top["features"] == nil {
		return document.Document(state), document.Members(state)
	}
	return doc, top
}

func recognises(doc document.Document) bool {
	_, top := unwrap(doc)
	var features []json.RawMessage
	if !document.IsArray(top["features"]) || json.Unmarshal(top["features"], &features) != nil {
		return false
	}
	if document.IsArray(top["featureStrategies"]) || document.IsArray(top["featureEnvironments"]) {
		return true
	}
	versioned := top["version"] != nil
	if len(features) == 0 {
		return versioned
	}
	return slices.ContainsFunc(features, func(raw json.RawMessage) bool {
		entry := document.Members(raw)
		return entry["name"] != nil && (entry["strategies"] != nil || versioned && entry["enabled"] != nil)
	})
}

func read(docs []document.Document, opts exports.Options) (exports.Flags, error) {
	bodies := make([]body, len(docs))
	var held []string
	for i, doc := range docs {
		if bodies[i].Features = edgeFeatures(doc); bodies[i].Features != nil {
			continue
		}
		inner, top := unwrap(doc)
		if !document.IsArray(top["features"]) {
			return nil, errors.New(`it has no list of "features": give Unleash's /api/client/features, or an export`)
		}
		var err error
		if bodies[i].answeredFor, err = answeredFor(top["query"], opts); err != nil {
			return nil, err
		}
		if err := document.Into(inner, &bodies[i]); err != nil {
			return nil, err
		}
		if err := bodies[i].decodeTables(inner); err != nil {
			return nil, err
		}
		held = append(held, bodies[i].environments()...)
	}
	var environment string
	if slices.ContainsFunc(bodies, func(b body) bool { return b.isExport() && len(b.Features) > 0 }) {
		var err error
		if environment, err = opts.ChooseEnvironment(held); err != nil {
			return nil, err
		}
	}
	all := map[string]*feature{}
	for _, b := range bodies {
		// Several batch exports may each hold one environment.
		if own := b.environments(); len(own) > 0 && !slices.Contains(own, environment) {
			continue
		}
		if err := b.addTo(all, context{opts, cmp.Or(b.answeredFor, environment)}); err != nil {
			return nil, err
		}
	}
	return evaluate(all), nil
}

// answeredFor refuses another environment's flags. The client API takes the
// environment from the token, whatever was asked for, and names it in "query".
func answeredFor(query json.RawMessage, opts exports.Options) (environment string, err error) {
	chosen := opts.Environment
	var answered struct{ Environment string }
	_ = json.Unmarshal(query, &answered) // an export or a bootstrap file need not have one
	if answered.Environment != "" {
		opts.Use("--environment")
	}
	if chosen == "" || answered.Environment == "" || answered.Environment == chosen {
		return answered.Environment, nil
	}
	return "", fmt.Errorf("it holds the flags of environment %.60q, not %.60q: fetch them with a token for that environment, or correct --environment",
		answered.Environment, chosen)
}

func (b body) addTo(all map[string]*feature, ctx context) error {
	own := make(map[string]*feature, len(b.Features))
	segments, err := b.segmentsByID(ctx)
	if err != nil {
		return err
	}
	for i, raw := range b.Features {
		f := &feature{context: ctx, segments: segments, exported: b.isExport()}
		err := document.Into(document.Document(raw), f)
		switch {
		case f.Name == "":
			return fmt.Errorf("feature %d is not a flag with a name: %s", i+1, mend)
		case err != nil:
			return fmt.Errorf("flag %q: %w", f.Name, err)
		case f.Archived || f.ArchivedAt != "":
			continue
		case all[f.Name] != nil:
			return fmt.Errorf("flag %q occurs twice: remove one, or export the flags again", f.Name)
		case f.Enabled == nil && !f.exported:
			return fmt.Errorf(`flag %q has no "enabled": give Unleash's /api/client/features, or a whole export`, f.Name)
		}
		own[f.Name], all[f.Name] = f, f
	}
	if b.isExport() {
		if err := b.join(own, ctx.environment); err != nil {
			return err
		}
	}
	return validate(own)
}
