package callsites

import (
	"context"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/modules"
)

// A wrapper is a function whose callers supply a key, as far as a call shows it without types.
type wrapper struct {
	params   int
	variadic bool
	key      int // the argument that is the whole key, or -1
}

// noteWrapper records, under each name by which it can be called, that key depends on the parameters of fn.
func (p *program) noteWrapper(fn node, key *term) {
	params := p.signature(fn).Params()
	w := wrapper{params.Len(), p.signature(fn).Variadic(), -1}
	if v := innermost(key); key.id == parameterOf(v).id {
		w.key = slices.Index(slices.Collect(params.Variables()), v)
	}
	for _, name := range namesOf(fn) {
		if !slices.Contains(p.wrappers[name], w) {
			p.wrappers[name] = append(p.wrappers[name], w)
		}
	}
}

// namesOf returns the names by which a function's declaration or literal can be called.
func namesOf(fn node) (found []string) {
	var names []ast.Expr
	if decl, ok := fn.Node().(*ast.FuncDecl); ok {
		names = append(names, decl.Name)
	} else if pair, ok := fn.Parent().Node().(*ast.KeyValueExpr); ok {
		names = append(names, pair.Key)
	} else {
		names, _ = sides(fn.Parent().Node())
	}
	for _, expr := range names {
		found = append(found, lastName(expr))
	}
	return found
}

// lastName returns the name that ends an expression such as a.b or f[T], or "".
func lastName(expr ast.Expr) string {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.SelectorExpr:
		return expr.Sel.Name
	case *ast.IndexExpr:
		return lastName(expr.X)
	case *ast.IndexListExpr:
		return lastName(expr.X)
	}
	return ""
}

// A Skimmer looks for uses of pins in the packages that a search did not name, and in the files
// that its build excludes. It holds no syntax or types, so the search's memory can be let go.
type Skimmer struct {
	// Imported holds the calls with known keys in packages that the named ones import.
	Imported []Site

	loaded    []Site          // of the packages that were type-checked, though not named
	read      map[string]bool // the files of all that were type-checked
	excluded  []string        // the files that the build leaves out of those packages
	modules   []string        // the folders of the main modules
	paths     map[string]bool // the paths of the modules that were listed
	byFolder  map[string]Supply
	wrappers  map[string][]wrapper
	constants map[[2]string][]string // the strings of the loaded packages, by the package's name and their own
}

func (p *program) skimmer(modules []string, flows []*flow, all *supplies) *Skimmer {
	s := &Skimmer{
		read: map[string]bool{}, modules: modules, paths: map[string]bool{}, byFolder: map[string]Supply{},
		wrappers: p.wrappers, constants: map[[2]string][]string{},
	}
	imported := map[string]bool{}
	for pkg := range packages.Postorder(slices.DeleteFunc(slices.Clone(p.listed), func(pkg *packages.Package) bool { return !p.named[pkg.PkgPath] })) {
		imported[pkg.PkgPath] = true
	}
	for _, f := range flows {
		pkg := p.fileOf(f.site.Node()).pkg.PkgPath
		if p.named[pkg] {
			continue
		}
		at := p.position(sitePos(p, f.site))
		site := Site{File: at.Filename, Line: at.Line, Package: pkg, Supply: all.byPackage[pkg]}
		if site.KeyKnown = f.key.kind == scalar && f.key.value.Kind() == constant.String; site.KeyKnown {
			site.Key = constant.StringVal(f.key.value)
		}
		if site.KeyKnown && imported[pkg] {
			s.Imported = append(s.Imported, site)
		}
		if f.by.sdk == openFeature {
			s.loaded = append(s.loaded, site)
		}
	}
	for _, pkg := range p.packages {
		s.learn(pkg)
		if isUsers(pkg) || p.named[pkg.PkgPath] {
			s.excluded = append(s.excluded, pkg.IgnoredFiles...)
		}
	}
	for pkg := range packages.Postorder(p.listed) {
		s.byFolder[pkg.Dir] = all.byPackage[pkg.PkgPath]
	}
	for _, pkg := range p.listed {
		if pkg.Module != nil {
			s.paths[pkg.Module.Path] = true
		}
	}
	return s
}

// learn notes the files and the constants of a package that was loaded.
func (s *Skimmer) learn(pkg *packages.Package) {
	for _, path := range pkg.GoFiles {
		s.read[path] = true
	}
	for _, name := range pkg.Types.Scope().Names() {
		if c, ok := pkg.Types.Scope().Lookup(name).(*types.Const); ok && c.Val().Kind() == constant.String {
			id := [2]string{pkg.Name, name}
			s.constants[id] = append(s.constants[id], constant.StringVal(c.Val()))
		}
	}
}

// Sites returns the places that may use a pinned key, also in otherModules, the folders of modules
// that no search loads. Each has only a file, a line, a supply and perhaps a key. Files that
// were not type-checked are judged by their text, which may find too much: a pinned key that one
// spells or names by a constant, and any key if it has a call that may evaluate some other.
func (s *Skimmer) Sites(ctx context.Context, otherModules []string, pinned func(key string) bool) ([]Site, error) {
	sites := slices.Clone(s.loaded)
	err := s.skim(ctx, otherModules, func(n ast.Node, in *ast.File, at func() Site) {
		for _, text := range s.stringsOf(n, in) {
			if pinned(text) {
				site := at()
				site.Key, site.KeyKnown = text, true
				sites = append(sites, site)
			}
		}
		if call, ok := n.(*ast.CallExpr); ok && s.hidesKey(call, in) {
			sites = append(sites, at())
		}
	})
	return sites, err
}

// Readers returns a place in the files that were not type-checked for each of the literals that it may read.
func (s *Skimmer) Readers(ctx context.Context, otherModules []string, literals []*Literal) (map[*Literal]Site, error) {
	byName, readers := map[string][]*Literal{}, map[*Literal]Site{}
	for _, literal := range literals {
		for _, name := range literal.Names {
			byName[name] = append(byName[name], literal)
		}
	}
	if len(byName) == 0 {
		return nil, nil
	}
	return readers, s.skim(ctx, otherModules, func(n ast.Node, _ *ast.File, at func() Site) {
		if name, ok := n.(*ast.Ident); ok {
			for _, literal := range byName[name.Name] {
				if site := at(); name.IsExported() || filepath.Dir(site.File) == filepath.Dir(literal.File) {
					readers[literal] = site
				}
			}
		}
	})
}

// skim visits the syntax of every file that was not type-checked.
func (s *Skimmer) skim(ctx context.Context, otherModules []string, visit visitor) error {
	k := &skim{visit: visit, done: maps.Clone(s.read)}
	for _, path := range s.excluded {
		if err := k.file(path, s.byFolder[filepath.Dir(path)]); err != nil {
			return err
		}
	}
	for _, module := range s.modules {
		if err := k.module(ctx, module, func(folder string) Supply { return s.byFolder[folder] }); err != nil {
			return err
		}
	}
	for _, module := range otherModules {
		// A module that requires none of ours cannot get at a file that they embed.
		supply := Supply{NoModule: !slices.ContainsFunc(modules.Requirements(module), func(path string) bool { return s.paths[path] })}
		if err := k.module(ctx, module, func(string) Supply { return supply }); err != nil {
			return err
		}
	}
	return nil
}

// A visitor is given a piece of syntax, its file, and a function that returns its place and supply.
type visitor func(n ast.Node, in *ast.File, at func() Site)

// A skim is one pass over the files.
type skim struct {
	visit visitor
	done  map[string]bool
}

func (s *skim) module(ctx context.Context, root string, supplyOf func(folder string) Supply) error {
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		switch {
		case entry != nil && entry.IsDir() && name != "." && (err != nil || modules.IsOutside(path)):
			return fs.SkipDir // The go command cannot build a folder that it cannot read either.
		case err != nil:
			return err
		case entry.IsDir():
			return ctx.Err()
		}
		return s.file(path, supplyOf(filepath.Dir(path)))
	})
}

func (s *skim) file(path string, supply Supply) error {
	name := filepath.Base(path)
	if s.done[path] || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || name[0] == '.' || name[0] == '_' {
		return nil
	}
	s.done[path] = true
	fset := token.NewFileSet()
	syntax, err := parser.ParseFile(fset, path, nil, parser.SkipObjectResolution)
	if syntax == nil { // What is left of a file with syntax errors is still worth reading.
		return fmt.Errorf("reading the code that is not audited: %w", err)
	}
	for n := range ast.Preorder(syntax) {
		s.visit(n, syntax, func() Site { return Site{File: path, Line: fset.PositionFor(n.Pos(), false).Line, Supply: supply} })
	}
	return nil
}

// stringsOf returns what n may stand for, if it is a string literal or a known constant.
func (s *Skimmer) stringsOf(n ast.Node, in *ast.File) []string {
	switch n := n.(type) {
	case *ast.BasicLit:
		if text, err := strconv.Unquote(n.Value); err == nil {
			return []string{text}
		}
	case *ast.Ident:
		return s.constants[[2]string{in.Name.Name, n.Name}]
	case *ast.SelectorExpr:
		return s.constants[[2]string{lastName(n.X), n.Sel.Name}]
	}
	return nil
}

// hidesKey reports whether call looks like an evaluation whose key is not in plain sight.
func (s *Skimmer) hidesKey(call *ast.CallExpr, in *ast.File) bool {
	name := lastName(call.Fun)
	candidates := s.wrappers[name]
	if openFeature.method(name) != nil {
		// The arguments are a context, the key, the default, an evaluation context and options.
		candidates = append(slices.Clip(candidates), wrapper{params: 5, variadic: true, key: 1})
	}
	return name != "" && slices.ContainsFunc(candidates, func(w wrapper) bool {
		n := len(call.Args)
		fits := n == w.params || w.variadic && n >= w.params-1
		return fits && (w.key < 0 || w.key >= n || s.stringsOf(call.Args[w.key], in) == nil)
	})
}
