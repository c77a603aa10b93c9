package callsites

import (
	"cmp"
	"go/ast"
	"slices"

	"golang.org/x/tools/go/packages"
)

// A Supply says how the programs that hold a package serve pins. It is the zero
// value for a library that no program in sight imports.
type Supply struct {
	// PinFiles are the files that they embed for flags.Module. They are absolute.
	PinFiles []string
	// OtherPins is set if one of them gives flags.Module pins from elsewhere.
	OtherPins bool
	// NoModule is set if a call may not reach flags.Module in one of them. Program is its
	// import path. If it has the module, Instead says what the call gets in its place.
	NoModule         bool
	Program, Instead string
	// Doubt says what a call may get in the module's place, if that cannot be told.
	Doubt string

	standing standing
}

// A standing says how far a holder's word counts. Only those of the highest are heard.
type standing int

const (
	library standing = iota + 1 // uses flags.Module, and is no main package
	// A main package that neither passes pins nor sets a provider, such as a tool,
	// gets the same answers in an outage as at other times.
	withoutProvider
	withProvider
)

// With returns the supply of a package that the programs of both hold.
func (s Supply) With(other Supply) Supply {
	if s.standing < other.standing {
		s, other = other, s
	}
	if s.standing > other.standing {
		other = Supply{}
	}
	s.PinFiles = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.PinFiles, other.PinFiles))))
	s.OtherPins, s.NoModule = s.OtherPins || other.OtherPins, s.NoModule || other.NoModule
	if s.Program == "" {
		s.Program, s.Instead = other.Program, other.Instead
	}
	s.Doubt = cmp.Or(s.Doubt, other.Doubt)
	return s
}

// supplies says how the programs in sight serve pins.
type supplies struct {
	byPackage map[string]Supply // of the packages that may have sites
	imported  map[string]Supply // see Config.Imported
	strays    []stray
}

// A stray is a client that may miss flags.Module, in a program that uses it.
type stray struct {
	reach  *reach
	misses answer
	what   string // the client, in words

	program  string
	holds    map[string]bool // the program's packages
	standing standing
}

// pinSupplies works out the supply of each package that is part of a program.
// It adds those of other modules' packages to imported, unless that is nil.
func (p *program) pinSupplies(imported map[string]Supply) *supplies {
	serving, pins, domains := p.usesOfFlags()
	setters, makers := p.binders(setsProvider), p.binders(makesClient)
	all := &supplies{byPackage: map[string]Supply{}, imported: imported}
	for _, program := range p.listed {
		if program.Name != "main" && !serving[program.PkgPath] {
			continue
		}
		held := slices.Collect(packages.Postorder([]*packages.Package{program}))
		holds, serves := map[string]bool{}, false
		for _, pkg := range held {
			holds[pkg.PkgPath], serves = true, serves || serving[pkg.PkgPath]
		}
		provides := slices.ContainsFunc(setters, func(b *binder) bool { return holds[b.pkg] })
		own := supplyOf(program, serves, provides, valuesIn(holds, pins))
		if !own.NoModule {
			set := providersIn(holds, domains, setters)
			own = own.With(missing(set.replaceModule(), own.standing, program.PkgPath, "the provider that "+program.PkgPath+" sets itself"))
			for _, b := range makers {
				asked := valuesIn(holds, b.domains)
				misses := agreed(asked, set.missModule)
				if b.isolated {
					misses = yes
				}
				if holds[b.pkg] && misses != no {
					all.strays = append(all.strays, stray{p.reachOf(b), misses, b.describe(asked), program.PkgPath, holds, own.standing})
				}
			}
		}
		for _, pkg := range held {
			if p.named[pkg.PkgPath] || isUsers(pkg) || importsSDK(pkg) {
				all.byPackage[pkg.PkgPath] = all.byPackage[pkg.PkgPath].With(own)
			}
			if !p.named[pkg.PkgPath] {
				all.export(pkg, own)
			}
		}
	}
	return all
}

// export notes a supply of pkg for the search of its own module.
func (all *supplies) export(pkg *packages.Package, supply Supply) {
	if all.imported != nil && pkg.Module != nil && !pkg.Module.Main {
		all.imported[pkg.PkgPath] = all.imported[pkg.PkgPath].With(supply)
	}
}

// missing returns what to add to the supply of a call that may get something else in the module's place.
func missing(misses answer, standing standing, program, instead string) Supply {
	switch misses {
	case yes:
		return Supply{standing: standing, NoModule: true, Program: program, Instead: instead}
	case maybe:
		return Supply{standing: standing, Doubt: instead}
	}
	return Supply{}
}

// supplyAt returns the supply of a site in pkg, whose evaluation is made by the method that client names.
func (p *program) supplyAt(all *supplies, pkg string, client *ast.SelectorExpr) Supply {
	supply := all.byPackage[pkg]
	for _, s := range all.strays {
		if s.holds[pkg] {
			supply = supply.With(missing(min(s.misses, p.reaches(s.reach, client)), s.standing, s.program, s.what))
		}
	}
	return supply
}

func valuesIn(holds map[string]bool, all []passed) (values []*term) {
	for _, one := range all {
		if holds[one.pkg] {
			values = append(values, one.value)
		}
	}
	return values
}

func providersIn(holds map[string]bool, domains []passed, setters []*binder) providers {
	set := providers{module: valuesIn(holds, domains)}
	if set.module == nil {
		set.module = []*term{defaultDomain}
	}
	for _, b := range setters {
		if holds[b.pkg] && !b.isolated {
			set.own = append(set.own, valuesIn(holds, b.domains)...)
		}
	}
	return set
}

// supplyOf returns the supply of one program, which may use flags.Module with pins, and set a provider.
func supplyOf(program *packages.Package, serves, provides bool, pins []*term) (own Supply) {
	for _, value := range pins {
		if serves && value.embeds != "" {
			own.PinFiles = append(own.PinFiles, value.embeds)
		}
	}
	switch {
	case program.Name != "main":
		own.standing = library
	case serves && pins != nil:
		own.standing, own.OtherPins = withProvider, len(own.PinFiles) < len(pins)
	case provides:
		own = Supply{standing: withProvider, NoModule: true, Program: program.PkgPath}
	case serves:
		own.standing, own.OtherPins = withoutProvider, true // Its pins may come from code that is out of sight.
	default:
		own = Supply{standing: withoutProvider, NoModule: true, Program: program.PkgPath}
	}
	return own
}
