package callsites

import (
	"go/ast"
	"go/constant"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"
)

const (
	flagsPackage = "github.com/readyfx/readyfx/flags"
	// maxPinCalls bounds the functions through which a pin file is traced.
	maxPinCalls = 5
)

// embedded returns the value of a variable that has a go:embed directive, or nil.
func (p *program) embedded(v *types.Var, spec node) *term {
	doc := spec.Node().(*ast.ValueSpec).Doc
	if doc == nil {
		doc = spec.Parent().Node().(*ast.GenDecl).Doc
	}
	if doc == nil {
		return nil
	}
	for _, comment := range doc.List {
		pattern, ok := strings.CutPrefix(comment.Text, "//go:embed ")
		if !ok {
			continue
		}
		pattern = strings.TrimSpace(pattern)
		if unquoted, err := strconv.Unquote(pattern); err == nil {
			pattern = unquoted
		}
		t, path := unknownBecause("%s is an embedded file", v.Name()), filepath.Dir(p.position(comment.Pos()).Filename)
		if !isStruct(v.Type()) {
			// The compiler has made sure that the pattern matches one file.
			files := embedFiles(path, pattern)
			if len(files) != 1 {
				return t
			}
			path = files[0]
		}
		t.embeds = path
		return t
	}
	return nil
}

// embedFiles is filepath.Glob, except that dir is no pattern.
func embedFiles(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), strings.TrimPrefix(pattern, "all:"))
	for i, name := range names {
		names[i] = filepath.Join(dir, filepath.FromSlash(name))
	}
	return names
}

// embeddedFile returns the result of a call of embed.FS.ReadFile, or nil if the file is not known.
func (p *program) embeddedFile(files, name ast.Expr) *term {
	root, file := p.eval(files), p.eval(name)
	if root.embeds == "" || file.kind != scalar {
		return nil
	}
	t := unknownBecause("it is an embedded file")
	t.embeds = filepath.Join(root.embeds, filepath.FromSlash(constant.StringVal(file.value)))
	return t
}

// A pinSource is a value that reaches the Pins of a flags.Config.
type pinSource struct {
	pkg  string // the import path of the package that passes it
	file string // absolute; empty if it is not known to be an embedded file
}

// usesOfFlags returns the packages that refer to flags.Module or flags.ModuleFrom,
// and where their pins come from.
func (p *program) usesOfFlags() (serving map[string]bool, sources []pinSource) {
	serving = map[string]bool{}
	for pkg := range packages.Postorder(p.listed) {
		// One that does not compile is not in the source, and is taken at its word.
		serving[pkg.PkgPath] = pkg.Imports[flagsPackage] != nil
	}
	var flags *types.Package
	for _, pkg := range p.packages {
		serving[pkg.PkgPath] = false
		for _, imported := range pkg.Types.Imports() {
			if imported.Path() == flagsPackage {
				flags = imported
			}
		}
	}
	if flags == nil {
		return serving, nil
	}
	for _, name := range []string{"Module", "ModuleFrom"} {
		for _, ref := range p.references(flags.Scope().Lookup(name)) {
			serving[p.fileOf(ref.Node()).pkg.PkgPath] = true
		}
	}
	config := flags.Scope().Lookup("Config")
	if config == nil {
		return serving, nil
	}
	found, _, _ := types.LookupFieldOrMethod(config.Type(), true, flags, "Pins")
	field, ok := found.(*types.Var)
	if !ok {
		return serving, nil
	}
	for _, value := range p.structs.set[field] {
		sources = append(sources, p.pinSources(p.eval(value), value, maxPinCalls)...)
	}
	for _, write := range p.writes(field) {
		if targets, _ := sides(write.Parent().Node()); targets != nil {
			sources = append(sources, p.pinSources(p.assigned(write), write.Node(), maxPinCalls)...)
		}
	}
	return serving, sources
}

// pinSources returns what t, which is passed at a place, is at each call of the functions around it.
func (p *program) pinSources(t *term, at ast.Node, calls int) (found []pinSource) {
	if !t.open() || calls == 0 || p.loopOf(innermost(t)) != nil {
		return []pinSource{{p.fileOf(at).pkg.PkgPath, t.embeds}}
	}
	fn := p.owner(t)
	for _, u := range p.usesOf(fn) {
		passed := escaped(u)
		if !u.escapes {
			passed = substitute(t, p.arguments(fn, u.at.Node().(*ast.CallExpr), u))
		}
		found = append(found, p.pinSources(passed, u.at.Node(), calls-1)...)
	}
	return found
}
