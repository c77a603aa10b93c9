package callsites

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/tools/go/packages"
)

const (
	listMode   = packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule
	sourceMode = packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedModule |
		packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo | packages.NeedTypesSizes
)

// ErrNoPackage is the error of a pattern that matches nothing.
var ErrNoPackage = errors.New("matches no Go package")

// source is the code that is read as syntax: the named packages, and those that
// may hold their wrappers and keys.
type source struct {
	fset     *token.FileSet
	texts    map[*ast.File][]byte
	parsing  sync.Mutex // guards texts while the packages load
	packages []*packages.Package
	named    map[string]bool // by import path
	// listed holds the named packages and the main modules' others, with their imports and no syntax.
	listed []*packages.Package
	// usedUnseen holds the packages that code of the user's outside source imports.
	usedUnseen map[string]bool
}

type loader struct {
	Config
	ctx context.Context
}

func load(ctx context.Context, cfg Config) (*source, error) {
	l := loader{cfg, ctx}
	l.step("listing packages")
	named, all, err := l.list()
	if err != nil {
		return nil, err
	}
	src := &source{fset: token.NewFileSet(), texts: map[*ast.File][]byte{}, named: map[string]bool{}, usedUnseen: map[string]bool{}}
	for _, pkg := range named {
		src.named[pkg.PkgPath] = true
	}
	src.listed = slices.Concat(named, slices.DeleteFunc(slices.Clone(all), func(pkg *packages.Package) bool { return src.named[pkg.PkgPath] }))
	wanted := worthReading(named, all)
	for _, pkg := range all {
		if !wanted[pkg.PkgPath] {
			markImports(pkg, src.usedUnseen)
		}
		if cfg.Shared && pkg.Name != "main" {
			src.usedUnseen[pkg.PkgPath] = true
		}
	}

	l.step(fmt.Sprintf("type-checking %d packages", len(wanted)))
	src.packages, err = l.packages(sourceMode, src, slices.Sorted(maps.Keys(wanted)))
	if err != nil {
		return nil, err
	}
	return src, src.dropBroken()
}

// list returns the packages that the patterns name, and all of the main modules'.
func (l loader) list() (named, all []*packages.Package, err error) {
	dir, err := filepath.Abs(l.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("finding the code to audit: %w", err)
	}
	modules := l.Modules
	if len(modules) == 0 {
		if modules, err = l.mainModules(); err != nil {
			return nil, nil, err
		}
	}
	given := l.Patterns
	if len(given) == 0 {
		given = []string{"./..."}
	}
	var everything, patterns []string
	for _, module := range modules {
		everything = append(everything, filepath.Join(module, "..."))
	}
	for _, pattern := range given {
		expanded := acrossModules(dir, pattern, modules)
		matched, err := l.packages(listMode, nil, expanded)
		if err != nil {
			return nil, nil, err
		}
		matched = slices.DeleteFunc(matched, holdsOnlyTests)
		if len(matched) == 0 {
			return nil, nil, fmt.Errorf("%s %w in %s: check the pattern and the build tags", pattern, ErrNoPackage, dir)
		}
		if matched[0].PkgPath == "command-line-arguments" {
			return nil, nil, fmt.Errorf("%s is a file: name the folder of its package", pattern)
		}
		named, patterns = append(named, matched...), append(patterns, expanded...)
	}
	if err := compileErrors(named); err != nil {
		return nil, nil, err
	}
	if !slices.ContainsFunc(everything, func(pattern string) bool { return !slices.Contains(patterns, pattern) }) {
		return named, named, nil
	}
	all, err = l.packages(listMode, nil, everything)
	return named, all, err
}

func holdsOnlyTests(pkg *packages.Package) bool { return len(pkg.GoFiles)+len(pkg.Errors) == 0 }

// mainModules returns the folder of the current module, or of each in the workspace.
func (l loader) mainModules() ([]string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(l.ctx, "go", "list", "-m", "-f", "{{.Dir}}")
	cmd.Dir, cmd.Stderr = l.Dir, &stderr
	cmd.Env = append(cmd.Environ(), l.Env...)
	out, err := cmd.Output()
	if err != nil {
		if l.ctx.Err() != nil {
			return nil, l.ctx.Err()
		}
		return nil, fmt.Errorf("go list -m: %w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	dirs := strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(dirs) == 0 {
		dir, _ := filepath.Abs(l.Dir)
		return nil, fmt.Errorf("%s is in no Go module: run in a folder with a go.mod or go.work", dir)
	}
	return dirs, nil
}

// acrossModules makes DIR/... cover every main module beneath DIR. The go command
// refuses that pattern at the root of a workspace that is not a module itself.
func acrossModules(dir, pattern string, modules []string) []string {
	root, recursive := strings.CutSuffix(filepath.ToSlash(pattern), "/...")
	if !recursive || !filepath.IsAbs(root) && !strings.HasPrefix(root, ".") {
		return []string{pattern}
	}
	if !filepath.IsAbs(root) {
		root = filepath.Join(dir, root)
	}
	var patterns []string
	insideModule := false
	for _, module := range modules {
		if within(root, module) {
			patterns = append(patterns, filepath.Join(module, "..."))
		} else if within(module, root) {
			insideModule = true
		}
	}
	if len(patterns) == 0 || insideModule {
		patterns = append(patterns, pattern)
	}
	return patterns
}

func within(parent, child string) bool {
	resolve := func(path string) string {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		return path
	}
	rel, err := filepath.Rel(resolve(parent), resolve(child))
	return err == nil && filepath.IsLocal(rel)
}

// packages parses into src, which may be nil for a mode without syntax.
func (l loader) packages(mode packages.LoadMode, src *source, patterns []string) ([]*packages.Package, error) {
	cfg := &packages.Config{Context: l.ctx, Dir: l.Dir, Env: append(os.Environ(), l.Env...), Mode: mode}
	if src != nil {
		cfg.Fset, cfg.ParseFile = src.fset, src.parse
	}
	if len(l.Tags) > 0 {
		cfg.BuildFlags = []string{"-tags=" + strings.Join(l.Tags, ",")}
	}
	pkgs, err := packages.Load(cfg, patterns...)
	if l.ctx.Err() != nil {
		return nil, l.ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("loading packages: %w", err)
	}
	return pkgs, nil
}

// parse keeps the text, for columns and literals. It skips the parser's own resolution of names, which nothing here reads.
func (src *source) parse(fset *token.FileSet, name string, text []byte) (*ast.File, error) {
	syntax, err := parser.ParseFile(fset, name, text, parser.ParseComments|parser.SkipObjectResolution)
	src.parsing.Lock()
	defer src.parsing.Unlock()
	src.texts[syntax] = text
	return syntax, err
}

// worthReading picks the named packages; the user's other packages that import an
// SDK, since they may implement an interface that a named one calls; those that may
// serve pins; and among the imports of all these, those that are the user's or lead to an SDK.
func worthReading(named, all []*packages.Package) map[string]bool {
	roots := slices.Clone(named)
	for _, pkg := range all {
		if importsSDK(pkg) {
			roots = append(roots, pkg)
		}
	}
	for pkg := range packages.Postorder(all) {
		if pkg.Imports[flagsPackage] != nil {
			roots = append(roots, pkg)
		}
	}
	wanted, leadsToSDK := map[string]bool{}, map[string]bool{}
	for pkg := range packages.Postorder(roots) {
		for path := range pkg.Imports {
			if leadsToSDK[path] || sdkAt(path) != nil || path == flagsPackage {
				leadsToSDK[pkg.PkgPath] = true
			}
		}
		if (isUsers(pkg) || leadsToSDK[pkg.PkgPath]) && sdkAt(pkg.PkgPath) == nil && pkg.PkgPath != flagsPackage {
			wanted[pkg.PkgPath] = true
		}
	}
	for _, pkg := range named {
		wanted[pkg.PkgPath] = true
	}
	return wanted
}

func importsSDK(pkg *packages.Package) bool {
	for path := range pkg.Imports {
		if sdkAt(path) != nil {
			return true
		}
	}
	return false
}

// isUsers reports whether pkg is in a main module, or one replaced by a folder.
func isUsers(pkg *packages.Package) bool {
	module := pkg.Module
	return module != nil && (module.Main || module.Replace != nil && module.Replace.Version == "")
}

func markImports(pkg *packages.Package, seen map[string]bool) {
	for path, imported := range pkg.Imports {
		if !seen[path] && isUsers(imported) {
			seen[path] = true
			markImports(imported, seen)
		}
	}
}
