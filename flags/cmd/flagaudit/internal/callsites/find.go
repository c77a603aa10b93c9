// Package callsites finds the calls in Go code that evaluate a feature flag,
// and the key, type and default of each.
//
// It starts at every call of an SDK's client and writes the key and the default as
// terms: constants, or operations on the parameters of the function around the
// call. While a term depends on a parameter, it moves to that function's callers
// and puts in their arguments. The call at which the key stops depending on a
// parameter is the site. So a wrapper that nothing calls gives no site, and only
// the code that leads to an evaluation is looked at closely.
package callsites

import (
	"cmp"
	"context"
	"errors"
	"go/ast"
	"go/constant"
	"go/token"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// Find returns the sites in the packages that cfg names, sorted by file, line,
// column and key, and a [Skimmer] for the code beside them. Code that does not compile, a pattern
// that matches no package and a malformed directive are errors; code without sites is
// not. It is safe for concurrent use, unless the calls share cfg.Imported.
func Find(ctx context.Context, cfg Config) ([]Site, *Skimmer, error) {
	src, err := load(ctx, cfg)
	if err != nil {
		return nil, nil, err
	}
	cfg.step("following keys and defaults")
	p := index(src)
	directives, err := readDirectives(p)
	if err != nil {
		return nil, nil, err
	}
	supplies := p.pinSupplies(cfg.Imported)
	flows, err := p.flows(ctx, directives, supplies.strays != nil)
	if err != nil {
		return nil, nil, err
	}
	flows = withoutPlaceholders(flows)
	sites, err := p.sites(flows, directives, supplies)
	return sites, p.skimmer(cfg.Modules, flows, supplies), err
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
		if !f.uncalled && !f.second {
			called[evaluation{f.site, f.key.id}] = true
		}
	}
	return slices.DeleteFunc(flows, func(f *flow) bool { return f.uncalled && (f.second || called[evaluation{f.site, f.key.id}]) })
}

// A finding is a site with the literal that its default comes from. For a second
// fallback, the default is that, and chosen is where the code chooses it.
type finding struct {
	Site
	defaultKey string
	literal    ast.Expr
	chosen     ast.Node
	skipped    bool
	whyUnknown string
}

func (p *program) sites(flows []*flow, directives directives, supplies *supplies) ([]Site, error) {
	findings := make([]*finding, 0, len(flows))
	for _, f := range flows {
		pkg := p.fileOf(f.site.Node()).pkg
		if !p.named[pkg.PkgPath] {
			if f.client != nil {
				supplies.export(pkg, p.supplyAt(supplies, pkg.PkgPath, f.client))
			}
			continue
		}
		pos := sitePos(p, f.site)
		at := p.position(pos)
		column, err := p.column(pos)
		if err != nil {
			return nil, err
		}
		site := Site{File: at.Filename, Line: at.Line, Column: column, Package: pkg.PkgPath, Vendor: f.by.sdk.vendor, HowToSet: f.by.sdk.howToSet, Reads: f.by.reads}
		if site.Vendor == "" {
			site.Supply = p.supplyAt(supplies, pkg.PkgPath, f.client)
		}
		findings = p.describe(findings, f, site, directives.at(p, f.site))
	}
	slices.SortFunc(findings, compareFindings)

	readers := newReaders(p, flows)
	sites := make([]Site, 0, len(findings))
	for len(findings) > 0 {
		n := 1
		for n < len(findings) && compareEvaluations(findings[0], findings[n]) == 0 {
			n++
		}
		sites, findings = readers.appendSites(sites, findings[:n]), findings[n:]
	}
	return sites, nil
}

// appendSites adds a site for each default among the findings of one evaluation.
func (r *readers) appendSites(sites []Site, findings []*finding) []Site {
	var seconds []SecondFallback
	defaults := findings
	if i := slices.IndexFunc(findings, func(f *finding) bool { return f.chosen != nil }); i >= 0 {
		defaults = findings[:i]
	}
	for _, f := range findings[len(defaults):] {
		// A wrapper that returns the default which it was given has no second fallback.
		if slices.ContainsFunc(defaults, func(d *finding) bool {
			return d.defaultKey == f.defaultKey && d.literal == f.literal && d.whyUnknown == f.whyUnknown
		}) {
			continue
		}
		at := r.position(f.chosen.Pos())
		second := SecondFallback{File: at.Filename, Line: at.Line, Value: f.Default, Unresolved: f.whyUnknown, Skipped: f.skipped}
		if slices.ContainsFunc(seconds, func(s SecondFallback) bool {
			return s.File == second.File && s.Line == second.Line && flagvalue.Equal(s.Value, second.Value)
		}) {
			continue
		}
		second.Literal = r.rewritable(f.literal)
		seconds = append(seconds, second)
	}
	for len(defaults) > 0 {
		first := defaults[0]
		literal := first.literal
		// Rewriting one of several literals would not change the site's default.
		for ; len(defaults) > 0 && defaults[0].defaultKey == first.defaultKey; defaults = defaults[1:] {
			if defaults[0].literal != literal {
				literal = nil
			}
			if defaults[0] != first {
				first.Supply = first.With(defaults[0].Supply)
			}
		}
		first.Literal, first.OnError = r.rewritable(literal), slices.Clone(seconds)
		sites = append(sites, first.Site)
	}
	return sites
}

// describe adds what f says of its site: one finding, or one for each key that
// a directive gives.
func (p *program) describe(findings []*finding, f *flow, site Site, says directive) []*finding {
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
	if f.untyped || f.by.typ == "" || f.uncalled && slices.ContainsFunc(f.guards, func(g guard) bool { return g.choosesType }) {
		problems = append(problems, "the type is chosen at run time")
	} else {
		site.Type = f.by.typ
	}

	found := finding{Site: site, chosen: f.chosen, skipped: f.skipped}
	value, err := p.valueOf(f.def)
	if err == nil && f.second && site.Reads != ReadsAnyType && site.Type != flagvalue.Object && !flagvalue.Fits(value, f.by.typ) {
		err = errors.New("it is not of the flag's type")
	}
	if err == nil {
		found.Default, found.DefaultKnown = value, true
		found.defaultKey, found.literal = flagvalue.Key(value), f.def.origin.literal
	} else if found.whyUnknown = err.Error(); site.KeyKnown || err.Error() != f.key.reason {
		problems = append(problems, "the default is not known: "+err.Error())
	}
	found.Unresolved = strings.Join(problems, "; ")

	for _, key := range keys {
		kept := found
		kept.Key = key
		findings = append(findings, &kept)
	}
	return findings
}

// compareFindings puts the defaults of an evaluation before its second fallbacks.
func compareFindings(a, b *finding) int {
	if order := compareEvaluations(a, b); order != 0 {
		return order
	}
	place := func(f *finding) token.Pos {
		if f.chosen == nil {
			return token.NoPos
		}
		return f.chosen.Pos()
	}
	return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(a.defaultKey, b.defaultKey), cmp.Compare(a.Unresolved, b.Unresolved))
}

func compareEvaluations(a, b *finding) int {
	if order := cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column); order != 0 {
		return order
	}
	if order := cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Vendor, b.Vendor)); order != 0 || a.KeyKnown == b.KeyKnown {
		return order
	}
	if a.KeyKnown {
		return 1
	}
	return -1
}
