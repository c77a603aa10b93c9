package callsites

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
	"strings"
)

// A binder is a call of OpenFeature's that names a domain, to make a client for it
// or to set its provider.
type binder struct {
	use
	pkg string
	// domains are what its callers pass. The default provider's is the empty string.
	domains []passed
	// isolated is set for a method of an API instance other than the global one,
	// which flags.Module never serves.
	isolated bool
	reach    *reach // of a client; see program.reachOf
}

// binders returns the uses of the functions and methods of OpenFeature's whose names match.
func (p *program) binders(matches func(name string) bool) (found []*binder) {
	for _, fn := range p.functions {
		if !matches(fn.Name()) || sdkOf(fn) != openFeature {
			continue
		}
		params := slices.Collect(fn.Signature().Params().Variables())
		domain := slices.IndexFunc(params, func(v *types.Var) bool { return types.Identical(v.Type(), types.Typ[types.String]) })
		for _, u := range p.usesOfName(fn) {
			b := &binder{use: u, pkg: p.fileOf(u.at.Node()).pkg.PkgPath, isolated: fn.Signature().Recv() != nil && !isAbstract(fn)}
			value := defaultDomain
			if domain >= 0 && u.escapes {
				value = escaped(u)
			} else if domain >= 0 {
				value = p.argument(u.at.Node().(*ast.CallExpr), domain, u)
			}
			// Package flags makes such calls to serve the pins.
			if b.pkg != flagsPackage {
				b.domains = p.passedAtCalls(value, u.at.Node(), maxPassingCalls)
				found = append(found, b)
			}
		}
	}
	return found
}

func setsProvider(name string) bool {
	return strings.HasPrefix(name, "SetProvider") || strings.HasPrefix(name, "SetNamedProvider")
}

func makesClient(name string) bool {
	return name == "NewClient" || name == "NewDefaultClient" || name == "GetClient" || name == "GetNamedClient"
}

var defaultDomain = scalarOf(constant.MakeString(""), types.Typ[types.String])

// An answer is no, maybe or yes.
type answer int

const (
	no answer = iota
	maybe
	yes
)

// agreed returns what ask answers for all the domains, or maybe if that differs.
func agreed(domains []*term, ask func(domain *term) answer) answer {
	if len(domains) == 0 {
		return no
	}
	first := ask(domains[0])
	if slices.ContainsFunc(domains[1:], func(domain *term) bool { return ask(domain) != first }) {
		return maybe
	}
	return first
}

func sameDomain(a, b *term) answer {
	switch {
	case a.kind != scalar || b.kind != scalar:
		return maybe
	case a.id == b.id:
		return yes
	}
	return no
}

// providers says which domains have which provider in a program that uses flags.Module.
type providers struct {
	module []*term // what may be the module's domain
	own    []*term // the domains for which the program sets a provider itself
}

// hasOwn answers whether the program sets a provider for domain itself.
func (pr providers) hasOwn(domain *term) (found answer) {
	for _, own := range pr.own {
		// A provider whose domain is not known is a named one, and so not the default.
		if own.kind == scalar || sameDomain(domain, defaultDomain) != yes {
			found = max(found, sameDomain(domain, own))
		}
	}
	return found
}

// replaceModule answers whether a provider of the program's takes the module's place.
func (pr providers) replaceModule() answer { return agreed(pr.module, pr.hasOwn) }

// missModule answers whether a client of domain gets another provider than the module's.
// A domain that has no provider gets the default one.
func (pr providers) missModule(domain *term) answer {
	return agreed(pr.module, func(module *term) answer {
		switch same := sameDomain(domain, module); {
		case same == yes:
			return no
		case sameDomain(module, defaultDomain) == yes:
			return pr.hasOwn(domain)
		case same == no:
			return yes
		}
		return maybe
	})
}

// describe puts the client that b makes into words.
func (b *binder) describe(domains []*term) string {
	purpose := "for a domain that is chosen at run time"
	switch {
	case b.isolated:
		purpose = "of an isolated OpenFeature API"
	case agreed(domains, func(domain *term) answer { return sameDomain(domain, domains[0]) }) != yes:
	case sameDomain(domains[0], defaultDomain) == yes:
		purpose = "for the default domain"
	default:
		purpose = fmt.Sprintf("for the domain %.60q", constant.StringVal(domains[0].value))
	}
	return fmt.Sprintf("the client that %s makes %s", b.pkg, purpose)
}
