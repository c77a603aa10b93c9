package callsites

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

const errorsShown = 5

// dropBroken leaves out the packages that do not compile, and fails if a named
// package imports one or may call one through an interface.
func (src *source) dropBroken() error {
	var named, sound, broken []*packages.Package
	for _, pkg := range src.packages {
		switch {
		case src.named[pkg.PkgPath]:
			named = append(named, pkg)
		case pkg.IllTyped:
			broken = append(broken, pkg)
			markImports(pkg, src.usedUnseen)
		default:
			sound = append(sound, pkg)
		}
	}
	src.packages = append(sound, named...)
	if len(broken) > 0 {
		called := interfaceMethodsCalled(named)
		broken = slices.DeleteFunc(broken, func(pkg *packages.Package) bool { return !declaresMethod(pkg, called) })
	}
	return compileErrors(append(named, broken...))
}

func interfaceMethodsCalled(pkgs []*packages.Package) map[string]bool {
	names := map[string]bool{}
	for _, pkg := range pkgs {
		for _, selection := range pkg.TypesInfo.Selections {
			if fn, ok := selection.Obj().(*types.Func); ok && isAbstract(fn) && fn.Pkg() != nil {
				names[fn.Name()] = true
			}
		}
	}
	return names
}

func declaresMethod(pkg *packages.Package, names map[string]bool) bool {
	for _, file := range pkg.Syntax {
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv != nil && names[fn.Name.Name] {
				return true
			}
		}
	}
	return false
}

// compileErrors returns the first few errors, those of imported packages first.
func compileErrors(roots []*packages.Package) error {
	var lines []string
	seen := map[string]bool{}
	for pkg := range packages.Postorder(roots) {
		// The go command repeats what the parser and the type checker found.
		checked := slices.ContainsFunc(pkg.Errors, func(e packages.Error) bool { return e.Kind != packages.ListError })
		for _, e := range pkg.Errors {
			line := strings.TrimSpace(strings.TrimPrefix(e.Error(), "-: "))
			if !seen[line] && (!checked || e.Kind != packages.ListError) {
				seen[line], lines = true, append(lines, line)
			}
		}
	}
	if len(lines) == 0 {
		return nil
	}
	if more := len(lines) - errorsShown; more > 0 {
		lines = append(lines[:errorsShown], fmt.Sprintf("and %d more", more))
	}
	return errors.New("the code does not compile; make go build pass with the same patterns and tags:\n\t" + strings.Join(lines, "\n\t"))
}
