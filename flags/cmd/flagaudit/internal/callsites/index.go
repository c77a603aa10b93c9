package callsites

import (
	"go/ast"
	"go/token"
	"go/types"
	"runtime"
	"slices"
	"sort"
	"sync"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/packages"
)

// A mention is an identifier and what it stands for.
type mention struct {
	obj types.Object
	at  node
}

// A survey is what the index needs of one package.
type survey struct {
	root       node
	defs, refs []mention
	structs    []ast.Node // that structIndex has to note
}

func index(src *source) *program {
	surveys := make([]survey, len(src.packages))
	var workers sync.WaitGroup
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i, pkg := range src.packages {
		slots <- struct{}{}
		workers.Go(func() {
			surveys[i] = surveyOf(pkg)
			<-slots
		})
	}
	workers.Wait()

	names := 0
	for _, s := range surveys {
		names += len(s.defs)
	}
	p := &program{
		source: src, files: map[*token.File]file{},
		defs: make(map[types.Object]node, names), refs: make(map[types.Object][]node, names),
		switched: map[types.Object]node{}, indexed: map[node]bool{},
		abstract: map[string][]*types.Func{}, sdkObjects: map[*sdk][]types.Object{}, structs: newStructIndex(),
		written: map[*types.Var][]node{}, terms: map[types.Object]*term{}, results: map[resultOf]*term{},
		uses: map[ast.Node][]use{}, usedElsewhere: map[ast.Expr]bool{},
	}
	for i, pkg := range src.packages {
		p.add(pkg, surveys[i])
	}
	return p
}

func surveyOf(pkg *packages.Package) survey {
	info := pkg.TypesInfo
	s := survey{root: inspector.New(pkg.Syntax).Root()}
	for at := range s.root.Preorder() {
		name, ok := at.Node().(*ast.Ident)
		if !ok {
			if concernsStructs(at.Node(), info) {
				s.structs = append(s.structs, at.Node())
			}
		} else if obj := info.Uses[name]; obj != nil {
			if is[*types.Func](obj) || (is[*types.Var](obj) || is[*types.Const](obj)) && !isLocal(obj) {
				s.refs = append(s.refs, mention{declared(obj), at})
			}
		} else if obj := info.Defs[name]; obj != nil && !isLocal(obj) {
			s.defs = append(s.defs, mention{obj, at})
		}
	}
	return s
}

func (p *program) add(pkg *packages.Package, s survey) {
	for root := range s.root.Children() {
		syntax := root.Node().(*ast.File)
		decls := slices.DeleteFunc(slices.Collect(root.Children()), func(n node) bool { return !is[ast.Decl](n.Node()) })
		tokens := p.fset.File(syntax.FileStart)
		p.files[tokens] = file{syntax, pkg, decls, !slices.Contains(pkg.GoFiles, tokens.Name())}
	}
	for _, def := range s.defs {
		if !is[*types.TypeName](def.obj) {
			p.defs[def.obj] = def.at
		} else if named, ok := def.obj.Type().(*types.Named); ok && embeds(named) {
			p.embedders = append(p.embedders, named)
		}
	}
	for _, ref := range s.refs {
		earlier := p.refs[ref.obj]
		p.refs[ref.obj] = append(earlier, ref.at)
		if fn, ok := ref.obj.(*types.Func); ok && earlier == nil {
			p.functions = append(p.functions, fn)
			if isAbstract(fn) {
				p.abstract[fn.Name()] = append(p.abstract[fn.Name()], fn)
			}
		}
	}
	for _, n := range s.structs {
		p.structs.note(n, pkg.TypesInfo)
	}
}

// isLocal reports whether obj is a variable of a function.
func isLocal(obj types.Object) bool {
	v, ok := obj.(*types.Var)
	return ok && v.Kind() != types.PackageVar && v.Kind() != types.FieldVar
}

// indexLocals indexes the variables of the declaration around obj, if it is one
// of them. This is done on demand, because most are never needed.
func (p *program) indexLocals(obj types.Object) {
	if !isLocal(obj) {
		return
	}
	if _, ok := p.defs[obj]; ok {
		return
	}
	in, ok := p.files[p.fset.File(obj.Pos())]
	if !ok {
		return
	}
	i := sort.Search(len(in.syntax.Decls), func(i int) bool { return in.syntax.Decls[i].End() > obj.Pos() })
	decl := in.decls[i]
	if p.indexed[decl] {
		return
	}
	p.indexed[decl] = true
	info := in.pkg.TypesInfo
	for at := range decl.Preorder((*ast.Ident)(nil), (*ast.CaseClause)(nil)) {
		if name, ok := at.Node().(*ast.Ident); !ok {
			if v := info.Implicits[at.Node()]; v != nil {
				p.switched[v] = at
			}
		} else if v := info.Uses[name]; isLocal(v) {
			p.refs[v] = append(p.refs[v], at)
		} else if v := info.Defs[name]; isLocal(v) {
			p.defs[v] = at
		}
	}
}

// definition returns the identifier that declares obj, if that is in the source.
func (p *program) definition(obj types.Object) (node, bool) {
	p.indexLocals(obj)
	name, ok := p.defs[obj]
	return name, ok
}

// nameOf is definition for a variable that is known to be in the source.
func (p *program) nameOf(v *types.Var) node {
	name, _ := p.definition(v)
	return name
}

func (p *program) references(obj types.Object) []node {
	p.indexLocals(obj)
	return p.refs[obj]
}

// switchClause returns the clause of a type switch that declares v.
func (p *program) switchClause(v *types.Var) (node, bool) {
	p.indexLocals(v)
	clause, ok := p.switched[v]
	return clause, ok
}
