package audit

import (
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
	"github.com/readyfx/readyfx/internal/terminal"
)

// A Production is one of the places in which the code runs, such as a region.
type Production struct {
	Name  string
	Flags exports.Flags
	// MayBeCut says that the export would also have been read if its end were missing.
	MayBeCut bool
}

func (in Input) against(p Production) Input {
	in.Source, in.Production, in.MayBeCut = p.Name, p.Flags, p.MayBeCut
	return in
}

// CheckAll is [Check] against each of the productions, of which there is at least
// one, in place of the input's own. A finding that several give is reported once.
func CheckAll(in Input, productions []Production, strict bool) (Result, error) {
	results := make([]Result, len(productions))
	for i, p := range productions {
		var err error
		if results[i], err = Check(in.against(p), strict); err != nil {
			return Result{}, err
		}
		for j := range results[i].Findings {
			results[i].Findings[j].Sources = []string{p.Name}
		}
	}
	if len(results) == 1 {
		return results[0], nil
	}
	findings := mergeFindings(results)
	for _, f := range findings {
		f.Message += " (in " + terminal.Line(strings.Join(f.Sources, ", ")) + ")"
		if f.Rule != FallbackDiffers && f.Rule != StalePin {
			continue
		}
		// To follow one production would only move the finding to another.
		if _, differ := agree(productions, *f.Key, f.answer); differ {
			f.Literal = nil
			f.Remedy = "the productions disagree on this key, so no one fallback is known to suit them all: make them agree, or give each a pin file and an audit of its own"
		}
	}
	// A key or a call counts once, however many productions it is found in.
	sum := Result{Findings: inOrder(findings), Effects: map[string]Effect{}, Unseen: results[0].Unseen}
	for _, result := range results {
		for key, effect := range result.Effects {
			sum.Effects[key] = max(sum.Effects[key], effect)
		}
	}
	sum.sumUp()
	return sum, nil
}

func mergeFindings(results []Result) (merged []*Finding) {
	type identity struct {
		Location
		rule, message string
		literal       *callsites.Literal
	}
	seen := map[identity]*Finding{}
	for _, result := range results {
		for i := range result.Findings {
			f := &result.Findings[i]
			id := identity{f.Location, f.Rule.ID, f.Message, f.Literal}
			if first := seen[id]; first != nil {
				first.Sources = append(first.Sources, f.Sources...)
				continue
			}
			seen[id] = f
			merged = append(merged, f)
		}
	}
	return merged
}

// RepinAll is [Repin] with what the productions, of which there is at least one,
// agree on. Where they disagree the value is unknown, so the old pin stays.
func RepinAll(in Input, productions []Production, all bool) (Plan, error) {
	if len(productions) == 1 {
		return Repin(in.against(productions[0]), all)
	}
	common := Production{Name: productions[0].Name, Flags: exports.Flags{}}
	for _, p := range productions {
		if err := in.against(p).fitsPinFile(); err != nil {
			return Plan{}, err
		}
		common.MayBeCut = common.MayBeCut || p.MayBeCut
		for key, flag := range p.Flags {
			if _, done := common.Flags[key]; !done {
				common.Flags[key] = commonFlag(productions, key, flag)
			}
		}
	}
	return Repin(in.against(common), all)
}

func commonFlag(productions []Production, key string, flag exports.Flag) exports.Flag {
	var differ bool
	if flag.Outcome, differ = agree(productions, key, ofType("")); differ {
		flag.Variants = nil // They may disagree on the type too.
	}
	if !slices.ContainsFunc(productions, func(p Production) bool { return p.Flags[key].ByType != nil }) {
		return flag
	}
	flag.ByType = map[flagvalue.Type]exports.Outcome{}
	for _, t := range everyType {
		if slices.ContainsFunc(productions, func(p Production) bool {
			own, exists := p.Flags[key]
			_, fits := own.For(t)
			return exists && fits
		}) {
			flag.ByType[t], _ = agree(productions, key, ofType(t))
		}
	}
	return flag
}

// answer returns what the call of f gets from a flag.
func (f *Finding) answer(flag exports.Flag) exports.Outcome {
	if f.reads == callsites.ReadsType {
		return ofType(f.Type)(flag)
	}
	outcome, _ := answer(flag, &callsites.Site{Type: f.Type, Reads: f.reads})
	return outcome
}

// ofType returns what calls of type t get from a flag or, with no type, what the flag serves.
func ofType(t flagvalue.Type) func(exports.Flag) exports.Outcome {
	return func(flag exports.Flag) exports.Outcome {
		if t == "" {
			return flag.Outcome
		}
		outcome, _ := flag.For(t)
		return outcome
	}
}

// agree returns what the majority gets in every production. If that differs
// between them, the outcome is unknown, and says who serves what.
func agree(productions []Production, key string, served func(exports.Flag) exports.Outcome) (common exports.Outcome, differ bool) {
	accounts := make([]string, len(productions))
	for i, p := range productions {
		outcome := exports.Caller()
		accounts[i] = p.Name + " has no such flag"
		if flag, exists := p.Flags[key]; exists {
			outcome = served(flag)
			accounts[i] = p.Name + " serves " + describeOutcome(outcome)
		}
		if i == 0 {
			common = outcome
		}
		differ = differ || (outcome.Unknown == "") != (common.Unknown == "") || !flagvalue.Equal(outcome.Value, common.Value)
	}
	if differ {
		return exports.Unknown("the productions disagree: " + strings.Join(accounts, ", ")), true
	}
	return common, false
}
