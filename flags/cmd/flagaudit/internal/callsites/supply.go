package callsites

import (
	"slices"
	"strings"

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
	// import path, and OwnProvider is set if it has the module, but sets a provider too.
	NoModule, OwnProvider bool
	Program               string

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
		s.Program, s.OwnProvider = other.Program, other.OwnProvider
	}
	return s
}

// pinSupplies returns, by import path, the supply of each named package that is part
// of a program. It adds those of other modules' packages to imported, unless that is nil.
func (p *program) pinSupplies(imported map[string]Supply) map[string]Supply {
	serving, sources := p.usesOfFlags()
	providing := p.packagesCalling("SetProvider", "SetNamedProvider")
	replacing, choosingDomain := p.packagesCalling("SetProvider"), p.packagesCalling("NewClient", "SetNamedProvider")
	supplies := map[string]Supply{}
	for _, program := range p.listed {
		if program.Name != "main" && !serving[program.PkgPath] {
			continue
		}
		held := slices.Collect(packages.Postorder([]*packages.Package{program}))
		own := supplyOf(program, held, serving, providing, sources)
		inHeld := func(calling map[string]bool) bool {
			return slices.ContainsFunc(held, func(pkg *packages.Package) bool { return calling[pkg.PkgPath] })
		}
		besideModule, replaced := own.standing == withProvider && !own.NoModule && inHeld(providing), inHeld(replacing)
		for _, pkg := range held {
			own := own
			// Which provider a client reaches is decided at run time, so both count. A package that
			// is given its client is taken to get the module's, unless the default provider is replaced.
			if besideModule && (replaced || choosingDomain[pkg.PkgPath]) {
				own.NoModule, own.OwnProvider, own.Program = true, true, program.PkgPath
			}
			if p.named[pkg.PkgPath] {
				supplies[pkg.PkgPath] = supplies[pkg.PkgPath].With(own)
			} else if imported != nil && pkg.Module != nil && !pkg.Module.Main {
				imported[pkg.PkgPath] = imported[pkg.PkgPath].With(own)
			}
		}
	}
	return supplies
}

// supplyOf returns the supply of one program, which is made of the held packages.
func supplyOf(program *packages.Package, held []*packages.Package, serving, providing map[string]bool, sources []pinSource) (own Supply) {
	var serves, provides, passesPins bool
	holds := map[string]bool{}
	for _, pkg := range held {
		holds[pkg.PkgPath], serves, provides = true, serves || serving[pkg.PkgPath], provides || providing[pkg.PkgPath]
	}
	for _, source := range sources {
		if serves && holds[source.pkg] {
			if passesPins = true; source.file != "" {
				own.PinFiles = append(own.PinFiles, source.file)
			}
		}
	}
	switch {
	case program.Name != "main":
		own.standing = library
	case passesPins:
		own.standing, own.OtherPins = withProvider, own.PinFiles == nil
	case provides:
		own = Supply{standing: withProvider, NoModule: true, Program: program.PkgPath}
	case serves:
		own.standing, own.OtherPins = withoutProvider, true // Its pins may come from code that is out of sight.
	default:
		own = Supply{standing: withoutProvider, NoModule: true, Program: program.PkgPath}
	}
	return own
}

// packagesCalling returns those that use a function of OpenFeature's whose name has one of the prefixes.
func (p *program) packagesCalling(prefixes ...string) map[string]bool {
	calling := map[string]bool{}
	for _, fn := range p.functions {
		if sdkOf(fn) == openFeature && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(fn.Name(), prefix) }) {
			for _, ref := range p.references(fn) {
				calling[p.fileOf(ref.Node()).pkg.PkgPath] = true
			}
		}
	}
	delete(calling, flagsPackage) // That is how flags.Module serves the pins.
	return calling
}
