// Package callsites finds the calls in Go code that evaluate an OpenFeature flag,
// and the key, type and default of each.
//
// It starts at every call of the SDK's client and writes the key and the default as
// terms: constants, or operations on the parameters of the function around the
// call. While a term depends on a parameter, it moves to that function's callers
// and puts in their arguments. The call at which the key stops depending on a
// parameter is the site. So a wrapper that nothing calls gives no site, and only
// the code that leads to an evaluation is looked at closely.
package callsites

import (
	"cmp"
	"context"
	"go/ast"
	"go/constant"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// Find returns the sites in the packages that cfg names, sorted by file, line,
// column and key. Code that does not compile, a pattern that matches no package
// and a malformed directive are errors; code without sites is not. It is safe for
// concurrent use.
func Find(ctx context.Context, cfg Config) ([]Site, error) {
	src, err := load(ctx, cfg)
	if err != nil {
		return nil, err
	}
	cfg.step("following keys and defaults")
	p, texts := index(src), fileTexts{}
	directives, err := readDirectives(p, texts)
	if err != nil {
		return nil, err
	}
	flows, err := p.flows(ctx, directives)
	if err != nil {
		return nil, err
	}
	return p.sites(withoutPlaceholders(flows), directives, texts)
}

func (cfg Config) step(text string) {
	if cfg.Progress != nil {
		cfg.Progress(text)
	}
}

// withoutPlaceholders keeps, of the flows that reached no caller, one for each key
// that would otherwise be lost.
func withoutPlaceholders(flows []*flow) []*flow {
	type evaluation struct {
		site node
		key  string
	}
	if !slices.ContainsFunc(flows, func(f *flow) bool { return f.uncalled }) {
		return flows
	}
	called := map[evaluation]bool{}
	for _, f := range flows {
		if !f.uncalled {
			called[evaluation{f.site, f.key.id}] = true
		}
	}
	return slices.DeleteFunc(flows, func(f *flow) bool { return f.uncalled && called[evaluation{f.site, f.key.id}] })
}

// A finding is a site with the literal that its default comes from.
type finding struct {
	Site
	defaultKey string
	literal    ast.Expr
}

func (p *program) sites(flows []*flow, directives directives, texts fileTexts) ([]Site, error) {
	findings := make([]*finding, 0, len(flows))
	for _, f := range flows {
		if !p.named[p.fileOf(f.site.Node()).pkg.PkgPath] {
			continue
		}
		at := p.position(sitePos(p, f.site))
		column, err := texts.column(at)
		if err != nil {
			return nil, err
		}
		findings = append(findings, p.describe(f, Site{File: at.Filename, Line: at.Line, Column: column}, directives.at(p, f.site))...)
	}
	slices.SortStableFunc(findings, compareFindings)

	readers := newReaders(p, flows)
	sites := make([]Site, 0, len(findings))
	for len(findings) > 0 {
		first := *findings[0]
		// Rewriting one of several literals would not change the site's default.
		for ; len(findings) > 0 && compareFindings(&first, findings[0]) == 0; findings = findings[1:] {
			if findings[0].literal != first.literal {
				first.literal = nil
			}
		}
		var err error
		if first.Literal, err = readers.rewritable(first.literal, texts); err != nil {
			return nil, err
		}
		sites = append(sites, first.Site)
	}
	return sites, nil
}

// describe returns what f says of its site: one finding, or one for each key that
// a directive gives.
func (p *program) describe(f *flow, site Site, says directive) []*finding {
	var problems []string
	keys := says.keys
	if f.key.kind == scalar && f.key.value.Kind() == constant.String {
		keys = []string{constant.StringVal(f.key.value)}
	}
	site.KeyKnown, site.Ignored = keys != nil, says.ignored
	if !site.KeyKnown {
		keys = []string{""}
		problems = append(problems, "the key is not known: "+cmp.Or(f.key.reason, "it is computed at run time"))
	}
	if f.untyped || f.uncalled && slices.ContainsFunc(f.guards, func(g guard) bool { return g.choosesType }) {
		problems = append(problems, "the type is chosen at run time")
	} else {
		site.Type = f.typ
	}

	found := finding{Site: site}
	if value, err := p.valueOf(f.def); err == nil {
		found.Default, found.DefaultKnown = value, true
		found.defaultKey, found.literal = flagvalue.Key(value), f.def.origin.literal
	} else if site.KeyKnown || err.Error() != f.key.reason {
		problems = append(problems, "the default is not known: "+err.Error())
	}
	found.Unresolved = strings.Join(problems, "; ")

	findings := make([]*finding, len(keys))
	for i, key := range keys {
		kept := found
		findings[i] = &kept
		findings[i].Key = key
	}
	return findings
}

func compareFindings(a, b *finding) int {
	if order := cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column); order != 0 {
		return order
	}
	if order := cmp.Or(
		cmp.Compare(a.Key, b.Key), cmp.Compare(a.Type, b.Type), cmp.Compare(a.defaultKey, b.defaultKey),
	); order != 0 || a.KeyKnown == b.KeyKnown {
		return order
	}
	if a.KeyKnown {
		return 1
	}
	return -1
}
