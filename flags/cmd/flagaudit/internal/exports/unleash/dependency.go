package unleash

import (
	"fmt"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
)

type dependency struct {
	Feature  string   `json:"feature"`
	Enabled  *bool    `json:"enabled"`
	Variants []string `json:"variants"`
}

// A parentState is what a dependency can see of its parent's evaluation.
type parentState struct {
	on         bool
	hasVariant bool // from a strategy: the Go client does not look at the flag's own
	variant    string
}

// parents evaluates each parent once, however many children it has.
type parents struct {
	features map[string]*feature
	states   map[string]*audience.Tally[parentState]
}

// passing returns the users for whom all of the child's dependencies hold.
func (p parents) passing(child *feature) audience.Share {
	users := audience.Everybody()
	for _, d := range child.Dependencies {
		switch parent := p.features[d.Feature]; {
		case parent == nil && child.exported:
			users = users.And(audience.Unknown(fmt.Sprintf("the export leaves out its parent %.100q", d.Feature)))
		case parent == nil || len(parent.Dependencies) > 0:
			return audience.Share{}
		default:
			users = users.And(d.holding(p.statesOf(parent)))
		}
	}
	return users
}

func (d dependency) holding(states *audience.Tally[parentState]) audience.Share {
	switch {
	case d.Enabled != nil && !*d.Enabled:
		return states.Of(parentState{})
	case len(d.Variants) == 0:
		return states.Of(parentState{}).Not()
	}
	accepted := []parentState{{on: true}}
	for _, name := range d.Variants {
		accepted = append(accepted, parentState{on: true, hasVariant: true, variant: name})
	}
	return states.Of(accepted...)
}

func (p parents) statesOf(parent *feature) *audience.Tally[parentState] {
	if states := p.states[parent.Name]; states != nil {
		return states
	}
	states := &audience.Tally[parentState]{}
	routes := parent.routes()
	for _, r := range routes.Results() {
		if r == off || r == onWithFlagVariants {
			states.Add(parentState{on: r != off}, routes.Of(r))
			continue
		}
		for v, users := range parent.context.draw(parent.Strategies[r].Variants, routes.Of(r)) {
			states.Add(parentState{on: true, hasVariant: true, variant: v.Name}, users)
		}
	}
	p.states[parent.Name] = states
	return states
}
