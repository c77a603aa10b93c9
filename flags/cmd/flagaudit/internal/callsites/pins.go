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
	// maxPassingCalls bounds the functions through which a pin file or a domain is traced.
	maxPassingCalls = 5
)

// embedded returns the value of a variable that has a go:embed directive, or nil.
func (p *program) embedded(v *types.Var, spec node) *term {
	if v.Kind() != types.PackageVar {
		return nil
	}
	// The directive may stand apart from the variable, anywhere after the declaration before it.
	after := max(spec.Parent().endOfPrevious(), spec.endOfPrevious())
	var comments []*ast.Comment
	for _, group := range p.fileOf(spec.Node()).syntax.Comments {
		if after <= group.Pos() && group.Pos() < spec.Node().Pos() {
			comments = append(comments, group.List...)
		}
	}
	for _, comment := range comments {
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

// embeddedFile returns the result of reading a file, given a file system and a name, or nil if it is not known.
func (p *program) embeddedFile(args []ast.Expr) *term {
	if len(args) != 2 {
		return nil
	}
	root, file := p.eval(args[0]), p.eval(args[1])
	if root.embeds == "" || file.kind != scalar || file.value.Kind() != constant.String {
		return nil
	}
	t := unknownBecause("it is an embedded file")
	t.embeds = filepath.Join(root.embeds, filepath.FromSlash(constant.StringVal(file.value)))
	return t
}

// A passed is a value, and the import path of the package that passes it.
type passed struct {
	pkg   string
	value *term
}

// usesOfFlags returns the packages that refer to flags.Module or flags.ModuleFrom,
// and what reaches the Pins and the Domain of a flags.Config.
func (p *program) usesOfFlags() (serving map[string]bool, pins, domains []passed) {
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
		return serving, nil, nil
	}
	for _, name := range []string{"Module", "ModuleFrom"} {
		for _, ref := range p.references(flags.Scope().Lookup(name)) {
			serving[p.fileOf(ref.Node()).pkg.PkgPath] = true
		}
	}
	return serving, p.configured(flags, "Pins"), p.configured(flags, "Domain")
}

// configured returns the values that reach a field of flags.Config.
func (p *program) configured(flags *types.Package, name string) (values []passed) {
	config := flags.Scope().Lookup("Config")
	if config == nil {
		return nil
	}
	found, _, _ := types.LookupFieldOrMethod(config.Type(), true, flags, name)
	field, ok := found.(*types.Var)
	if !ok {
		return nil
	}
	for _, value := range p.structs.set[field] {
		values = append(values, p.passedAtCalls(p.eval(value), value, maxPassingCalls)...)
	}
	for _, write := range p.writes(field) {
		value := unknownBecause("it may be changed at run time")
		if targets, _ := sides(write.Parent().Node()); targets != nil {
			value = p.assigned(write)
		}
		values = append(values, p.passedAtCalls(value, write.Node(), maxPassingCalls)...)
	}
	return values
}

// passedAtCalls returns what t, which is passed at a place, is at each call of the functions around it.
func (p *program) passedAtCalls(t *term, at ast.Node, calls int) (found []passed) {
	if !t.open() || calls == 0 || p.loopOf(innermost(t)) != nil {
		return []passed{{p.fileOf(at).pkg.PkgPath, t}}
	}
	fn := p.owner(t)
	for _, u := range p.usesOf(fn) {
		value := escaped(u)
		if !u.escapes {
			value = substitute(t, p.arguments(fn, u.at.Node().(*ast.CallExpr), u))
		}
		found = append(found, p.passedAtCalls(value, u.at.Node(), calls-1)...)
	}
	return found
}
