// Package audit compares what a codebase's flags would serve with the flag
// service unreachable against what production serves, and works out the pins
// that close the gap. It does no I/O, and its functions are safe for concurrent use.
package audit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/show"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
	"github.com/readyfx/readyfx/internal/terminal"
)

// Input is what an audit compares. File names are printed as they are given.
type Input struct {
	Sites      []callsites.Site
	Production exports.Flags
	Source     string  // production's name in errors
	Pins       PinFile // the zero value is no pin file
	// Embedded holds the files that the sites name in PinFiles. They serve their
	// sites in place of Pins.
	Embedded map[string]PinFile

	// Unseen holds the places outside the audited code that may use a pin. Such a pin
	// is kept, and compared with production, but those places are not judged.
	Unseen []callsites.Site
	// MayBeCut says that the export has no end mark.
	MayBeCut bool
}

// ErrNoSites refuses code that evaluates no flag: to pass it would hide a wrong
// folder or a missing build tag.
var ErrNoSites = errors.New("no OpenFeature call site was found, nor one of a vendor's SDK: check the folder, the package patterns and --tags")

// usage is how the code uses flags.
type usage struct {
	keys    []string // in the order of their first sites
	byKey   map[string][]*callsites.Site
	dynamic []*callsites.Site // their keys are unknown, so they may use any pin

	dynamicTypes []flagvalue.Type // each once
}

// belongsTogether refuses an input with nothing to judge, or whose export is evidently another project's.
func (in Input) belongsTogether() error {
	if len(in.Sites) == 0 {
		return ErrNoSites
	}
	if len(in.Production) == 0 {
		return fmt.Errorf("%s holds no flags: export it again, from production's environment", in.Source)
	}
	audited := slices.IndexFunc(in.Sites, func(site callsites.Site) bool { return site.KeyKnown && site.Ignored == "" })
	overlaps := slices.ContainsFunc(in.Sites, func(site callsites.Site) bool {
		_, exists := in.Production[site.Key]
		return site.KeyKnown && exists
	})
	if audited >= 0 && !overlaps {
		return in.noOverlap(&in.Sites[audited])
	}
	return nil
}

func usageOf(sites []callsites.Site) usage {
	u := usage{byKey: make(map[string][]*callsites.Site, len(sites))}
	for i := range sites {
		site := &sites[i]
		if !site.KeyKnown {
			u.dynamic = append(u.dynamic, site)
			if !slices.Contains(u.dynamicTypes, site.Type) {
				u.dynamicTypes = append(u.dynamicTypes, site.Type)
			}
			continue
		}
		others := u.byKey[site.Key]
		if others == nil {
			u.keys = append(u.keys, site.Key)
		}
		u.byKey[site.Key] = append(others, site)
	}
	return u
}

func (in Input) noOverlap(example *callsites.Site) error {
	hint := ""
	if near, ok := newSpeller(in.Production).nearest(example.Key); ok {
		hint = fmt.Sprintf(" (the nearest is %s)", show.Key(near))
	}
	return fmt.Errorf("%s has %s and none of the code's keys, such as %s at %s%s: check that it is the right project, environment and flag set",
		in.Source, terminal.Count(len(in.Production), "flag"), show.Key(example.Key), locate(example), hint)
}

// untyped returns what a flag serves where no site gives the call's type. Only
// some services answer by type: then the pin's decides, else a dynamic site's.
func (u usage) untyped(flag exports.Flag, pinValue flagvalue.Value) exports.Outcome {
	if flag.ByType == nil {
		return flag.Outcome
	}
	if outcome, ok := flag.ByType[flagvalue.TypeOf(pinValue)]; ok {
		return outcome
	}
	if outcome, found := firstToPin(flag, u.dynamicTypes); found {
		return outcome
	}
	for _, t := range u.dynamicTypes {
		if outcome, ok := flag.ByType[t]; ok && outcome.Value == nil {
			return outcome
		}
	}
	return flag.Outcome
}

// firstToPin returns the outcome for the first of the types whose calls get a
// value that a pin can give them too.
func firstToPin(flag exports.Flag, types []flagvalue.Type) (exports.Outcome, bool) {
	for _, t := range types {
		if outcome, _ := flag.For(t); flagvalue.Fits(outcome.Value, t) {
			return outcome, true
		}
	}
	return exports.Outcome{}, false
}

// possibleUser returns a site that names key or, failing that, one with an unknown key, or nil.
func (u usage) possibleUser(key string) *callsites.Site {
	for _, sites := range [][]*callsites.Site{u.byKey[key], u.dynamic} {
		if len(sites) > 0 {
			return sites[0]
		}
	}
	return nil
}

// openDynamic returns a site with an unknown key that no directive explains, or nil.
func (u usage) openDynamic() *callsites.Site {
	if i := slices.IndexFunc(u.dynamic, isAudited); i >= 0 {
		return u.dynamic[i]
	}
	return nil
}

func isAudited(site *callsites.Site) bool { return site.Ignored == "" }

// handsBack reports whether everybody, or the majority, gets the caller's default.
func handsBack(o exports.Outcome) bool { return o.Value == nil && o.Unknown == "" }
