package callsites

import (
	"go/ast"
	"go/constant"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"
)

const (
	flagsPackage = "github.com/readyfx/readyfx/flags"
	// maxPinCalls bounds the functions through which a pin file is traced.
	maxPinCalls = 5
)

// An embedding is what a go:embed directive puts into a variable.
type embedding struct {
	pkg  string // the import path of the variable's package
	path string // absolute; for an embed.FS, its root
}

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
		t.embeds = &embedding{v.Pkg().Path(), path}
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
	if root.embeds == nil || file.kind != scalar {
		return nil
	}
	t := unknownBecause("it is an embedded file")
	t.embeds = &embedding{root.embeds.pkg, filepath.Join(root.embeds.path, filepath.FromSlash(constant.StringVal(file.value)))}
	return t
}

// pinSupply says how the programs that hold a package serve pins.
type pinSupply struct {
	served bool     // one of them uses flags.Module
	files  []string // that they embed for it
}

// pinSupplies returns, by import path, the supply of each package that is part of a
// program. A program is a main package or, for a library, one that uses flags.Module.
func (p *program) pinSupplies() map[string]pinSupply {
	serving, embeddings := p.usesOfFlags()
	supplies := map[string]pinSupply{}
	add := func(program *packages.Package, skip map[string]pinSupply) {
		var own pinSupply
		holds := map[string]bool{}
		for pkg := range packages.Postorder([]*packages.Package{program}) {
			holds[pkg.PkgPath], own.served = true, own.served || serving[pkg.PkgPath]
		}
		for _, e := range embeddings {
			if own.served && holds[e.pkg] {
				own.files = append(own.files, e.path)
			}
		}
		for path := range holds {
			if _, skipped := skip[path]; !skipped && p.named[path] {
				files := slices.Concat(supplies[path].files, own.files)
				slices.Sort(files)
				supplies[path] = pinSupply{supplies[path].served || own.served, slices.Compact(files)}
			}
		}
	}
	for _, pkg := range p.listed {
		if pkg.Name == "main" {
			add(pkg, nil)
		}
	}
	inPrograms := maps.Clone(supplies)
	for _, pkg := range p.listed {
		if serving[pkg.PkgPath] {
			add(pkg, inPrograms)
		}
	}
	return supplies
}

// usesOfFlags returns the packages that refer to flags.Module or flags.ModuleFrom,
// and the embedded files that reach the Pins of a flags.Config.
func (p *program) usesOfFlags() (serving map[string]bool, embeddings []embedding) {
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
		for _, ref := range p.refs[flags.Scope().Lookup(name)] {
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
		embeddings = append(embeddings, p.embeddingsOf(p.eval(value), maxPinCalls)...)
	}
	for _, write := range p.writes(field) {
		if targets, _ := sides(write.Parent().Node()); targets != nil {
			embeddings = append(embeddings, p.embeddingsOf(p.assigned(write), maxPinCalls)...)
		}
	}
	return serving, embeddings
}

// embeddingsOf returns the embedded files that t is, at any call of the functions around it.
func (p *program) embeddingsOf(t *term, calls int) (found []embedding) {
	if t.embeds != nil {
		return []embedding{*t.embeds}
	}
	if !t.open() || calls == 0 || p.loopOf(innermost(t)) != nil {
		return nil
	}
	fn := p.owner(t)
	for _, u := range p.usesOf(fn) {
		if !u.escapes {
			found = append(found, p.embeddingsOf(substitute(t, p.arguments(fn, u.at.Node().(*ast.CallExpr), u)), calls-1)...)
		}
	}
	return found
}
