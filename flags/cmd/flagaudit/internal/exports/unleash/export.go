package unleash

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
)

// exportTables are the lists in which an export keeps what the client API has
// inside each feature.
type exportTables struct {
	StrategyRows    []json.RawMessage `json:"featureStrategies"`
	EnvironmentRows []json.RawMessage `json:"featureEnvironments"`
	Environments    []struct {
		Name string `json:"name"`
	} `json:"environments"`
	StrategySegments []struct {
		Strategy string `json:"featureStrategyId"`
		Segment  int    `json:"segmentId"`
	} `json:"featureStrategySegments"`
	Dependencies []struct {
		Feature string       `json:"feature"`
		Parents []dependency `json:"dependencies"`
	} `json:"dependencies"`

	strategies []strategy
	switches   []environmentRow
}

type environmentRow struct {
	Feature     string    `json:"featureName"`
	Environment string    `json:"environment"`
	Enabled     *bool     `json:"enabled"`
	Variants    []variant `json:"variants"`
}

func (r environmentRow) feature() string { return r.Feature }
func (s strategy) feature() string       { return s.Feature }

func (t *exportTables) isExport() bool { return t.StrategyRows != nil || t.EnvironmentRows != nil }

func (t *exportTables) decodeTables(doc document.Document) (err error) {
	if err := document.Into(doc, t); err != nil {
		return err
	}
	if t.strategies, err = decodeRows[strategy]("featureStrategies", t.StrategyRows); err != nil {
		return err
	}
	if t.switches, err = decodeRows[environmentRow]("featureEnvironments", t.EnvironmentRows); err != nil {
		return err
	}
	for _, r := range t.switches {
		if r.Environment == "" || r.Enabled == nil {
			return fmt.Errorf(`flag %q lacks "environment" or "enabled" in featureEnvironments: %s`, r.Feature, mend)
		}
	}
	return nil
}

func decodeRows[R interface{ feature() string }](table string, raws []json.RawMessage) ([]R, error) {
	rows := make([]R, len(raws))
	for i, raw := range raws {
		err := document.Into(document.Document(raw), &rows[i])
		switch name := rows[i].feature(); {
		case name == "":
			return nil, fmt.Errorf(`entry %d of %s has no "featureName": %s`, i+1, table, mend)
		case err != nil:
			return nil, fmt.Errorf("flag %q in %s: %w", name, table, err)
		}
	}
	return rows, nil
}

// environments returns the names of those that the export holds.
func (t *exportTables) environments() []string {
	// Without this table, every flag would look off in every environment.
	if t.EnvironmentRows == nil {
		return nil
	}
	var names []string
	seen := map[string]bool{}
	add := func(name string) {
		if !seen[name] {
			seen[name] = true
			names = append(names, name)
		}
	}
	for _, e := range t.Environments {
		add(e.Name)
	}
	for _, r := range t.switches {
		add(r.Environment)
	}
	return names
}

// join gives the features their settings in one environment. Rows of other
// features are passed over: an export keeps those of archived ones.
func (t *exportTables) join(features map[string]*feature, environment string) error {
	if len(features) > 0 && (t.StrategyRows == nil || t.EnvironmentRows == nil) {
		return fmt.Errorf(`it lacks "featureStrategies" or "featureEnvironments": %s`, mend)
	}
	for _, f := range features {
		f.Enabled, f.Strategies = nil, nil
	}
	for _, r := range t.switches {
		f := features[r.Feature]
		if f == nil || r.Environment != environment {
			continue
		}
		if f.Enabled != nil {
			return fmt.Errorf("flag %q occurs twice in environment %q: remove one, or export the flags again", f.Name, environment)
		}
		f.Enabled = r.Enabled
		if r.Variants != nil {
			f.Variants = r.Variants
		}
	}

	segments := map[string][]int{}
	for _, link := range t.StrategySegments {
		segments[link.Strategy] = append(segments[link.Strategy], link.Segment)
	}
	seen := map[string]bool{}
	slices.SortStableFunc(t.strategies, func(a, b strategy) int { return cmp.Compare(a.SortOrder, b.SortOrder) })
	for _, r := range t.strategies {
		f := features[r.Feature]
		if f == nil || cmp.Or(r.Environment, environment) != environment {
			continue
		}
		if r.ID != "" {
			if seen[r.ID] {
				return fmt.Errorf("flag %q: strategy %q occurs twice: remove one, or export the flags again", f.Name, r.ID)
			}
			seen[r.ID] = true
			r.Segments = append(r.Segments, segments[r.ID]...)
		}
		r.Name = cmp.Or(r.StrategyName, r.Name)
		f.Strategies = append(f.Strategies, r)
	}

	for _, d := range t.Dependencies {
		if f := features[d.Feature]; f != nil {
			f.Dependencies = append(f.Dependencies, d.Parents...)
		}
	}
	return nil
}
