package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
)

// Check judges every site and pin. With strict, warnings are errors. It fails
// if there is nothing to judge, or the export is evidently another project's.
func Check(in Input, strict bool) (Result, error) {
	used, err := in.usage()
	if err != nil {
		return Result{}, err
	}
	c := &checker{Input: in, usage: used, speller: newSpeller(in.Production)}
	for _, site := range used.dynamic {
		if isAudited(site) {
			c.unknownKey(site)
		}
	}
	var result Result
	for _, key := range used.keys {
		if !slices.ContainsFunc(used.byKey[key], isAudited) {
			continue
		}
		result.Flags++
		first := len(c.findings)
		c.judgeKey(key)
		if slices.ContainsFunc(c.findings[first:], func(f *Finding) bool { return f.Rule == FallbackDiffers }) {
			result.Changing++
		}
	}
	c.judgeUnclaimedPins()

	result.Findings = inOrder(c.findings)
	unresolved := map[Location]bool{}
	for i := range result.Findings {
		finding := &result.Findings[i]
		if finding.Level = finding.Rule.Level; strict {
			finding.Level = Error
		}
		if finding.Rule == Unresolved {
			unresolved[finding.Location] = true
		}
	}
	result.Unresolved = len(unresolved)
	return result, nil
}

type checker struct {
	Input
	usage
	speller  *speller
	findings []*Finding
}

// add records a finding, of which about gives the place and the facts.
func (c *checker) add(about Finding, rule Rule, message, remedy string) {
	about.Rule, about.Message, about.Remedy = rule, message, remedy
	c.findings = append(c.findings, &about)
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
