package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

// Check judges every site and pin. With strict, warnings are errors. It fails
// if there is nothing to judge, or the export is evidently another project's.
func Check(in Input, strict bool) (Result, error) {
	if err := in.belongsTogether(); err != nil {
		return Result{}, err
	}
	result := Result{Effects: map[string]Effect{}}
	findings := append(in.notEmbedded(), in.pinsOutOfSight(result.Effects)...)
	speller, served := newSpeller(in.Production), in.Pins.Name == ""
	for _, part := range in.byPinFile() {
		c := &checker{Input: part, usage: usageOf(part.Sites), unseen: usageOf(part.pinnable(in.Unseen)), speller: speller}
		c.judge(result.Effects)
		result.Unseen = append(result.Unseen, c.unseenUsers...)
		findings, served = append(findings, c.findings...), served || part.Pins.Name == in.Pins.Name
	}
	if !served {
		findings = append(findings, in.unserved())
	}
	result.Findings = inOrder(findings)
	for i := range result.Findings {
		finding := &result.Findings[i]
		if finding.Level = finding.Rule.Level; strict {
			finding.Level = Error
		}
	}
	result.sumUp()
	return result, nil
}

type checker struct {
	Input
	usage
	unseen      usage
	speller     *speller
	findings    []*Finding
	unseenUsers []Location // see Result.Unseen
}

// add records a finding, of which about gives the place and the facts.
func (c *checker) add(about Finding, rule Rule, message, remedy string) {
	about.Rule, about.Message, about.Remedy = rule, message, remedy
	c.findings = append(c.findings, &about)
}

// judge judges the sites that share a pin file, and raises the effects on their keys.
func (c *checker) judge(effects map[string]Effect) {
	for _, site := range c.dynamic {
		if isAudited(site) {
			c.unknownKey(site)
		}
	}
	for _, key := range c.keys {
		if slices.ContainsFunc(c.byKey[key], isAudited) {
			first := len(c.findings)
			c.judgeKey(key)
			effects[key] = max(effects[key], c.effect(key, c.findings[first:]))
		}
	}
	c.judgeUnclaimedPins(effects)
}

// effect returns what an outage does to a key that has the findings.
func (c *checker) effect(key string, findings []*Finding) (effect Effect) {
	for _, f := range findings {
		switch f.Rule {
		case FallbackDiffers:
			return Changes
		case UnknownMajority, Unresolved:
			effect = EffectUnknown
		}
	}
	for _, site := range c.byKey[key] {
		outcome, _ := answer(c.Production[key], site)
		pin := c.Pins.Pins[key]
		if isAudited(site) && outcome.Serves == exports.ServesVaries && !pin.Static {
			effect = max(effect, ChangesForTargeted)
		}
	}
	return effect
}

func (c *checker) judgeKey(key string) {
	var audited []*callsites.Site
	for _, site := range c.byKey[key] {
		if isAudited(site) {
			audited = append(audited, site)
			c.judgeSite(site)
		}
	}
	c.compareDefaults(audited)
	c.judgeUsedPin(key, audited)
}

// inOrder sorts findings and drops repeats, which one call with several sites can give.
func inOrder(findings []*Finding) []Finding {
	compare := func(a, b *Finding) int {
		if order := cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Rule.Level, b.Rule.Level), cmp.Compare(a.Rule.ID, b.Rule.ID), cmp.Compare(a.Message, b.Message))
	}
	slices.SortFunc(findings, compare)
	sorted := make([]Finding, 0, len(findings))
	for i, finding := range findings {
		if i == 0 || compare(findings[i-1], finding) != 0 || finding.Literal != nil && finding.Literal != findings[i-1].Literal {
			sorted = append(sorted, *finding)
		}
	}
	return sorted
}
