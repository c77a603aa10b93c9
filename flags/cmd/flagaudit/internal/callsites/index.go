package callsites

import (
	"go/ast"
	"go/token"
	"go/types"
	"runtime"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"golang.org/x/tools/go/packages"
)

// A symbol is what is known of a variable, constant or function.
type symbol struct {
	def  node   // the identifier that declares it, if that is in the source
	refs []node // those that use it

	// These are worked out on demand.
	term                   *term  // see variable and soleValue
	writes                 []node // see writes
	evaluated, writesKnown bool
}

// symbols are those of one package. A table for each can be filled in parallel,
// and stays in the processor's cache while that package is worked on.
type symbols map[types.Object]*symbol

func (s symbols) of(obj types.Object) *symbol {
	found := s[obj]
	if found == nil {
		found = &symbol{}
		s[obj] = found
	}
	return found
}

// A mention is an identifier and what it stands for.
type mention struct {
	obj types.Object
	at  node
}

// A survey is what the index needs of one package.
type survey struct {
	files     []*file
	own       symbols
	functions []*types.Func // of its own, that it refers to
	imported  []mention     // its references to other packages
	embedders []*types.Named
	structs   []ast.Node // that structIndex has to note
}

func index(src *source) *program {
	surveys := make([]survey, len(src.packages))
	var workers sync.WaitGroup
	var taken atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			var scratch []entry
			for i := int(taken.Add(1)) - 1; i < len(surveys); i = int(taken.Add(1)) - 1 {
				scratch = surveys[i].take(src, src.packages[i], scratch)
			}
		})
	}
	workers.Wait()

	p := &program{
		source: src, files: map[*token.File]*file{}, symbols: map[*types.Package]symbols{},
		switched: map[types.Object]node{}, indexed: map[node]bool{},
		abstract: map[string][]*types.Func{}, sdkObjects: map[*sdk][]types.Object{}, structs: newStructIndex(),
		results: map[resultOf]*term{}, exits: map[*ast.BlockStmt][]*ast.IfStmt{},
		uses: map[ast.Node][]use{}, usedElsewhere: map[ast.Expr]bool{},
	}
	for i, pkg := range src.packages {
		p.symbols[pkg.Types] = surveys[i].own
	}
	for i, pkg := range src.packages {
		p.add(pkg, surveys[i])
	}
	for _, fn := range p.functions {
		if isAbstract(fn) {
			p.abstract[fn.Name()] = append(p.abstract[fn.Name()], fn)
		}
	}
	return p
}

// take surveys pkg. It passes scratch through newTree.
func (s *survey) take(src *source, pkg *packages.Package, scratch []entry) []entry {
	s.own = make(symbols, pkg.Types.Scope().Len())
	for _, syntax := range pkg.Syntax {
		tokens := src.fset.File(syntax.FileStart)
		in := &file{
			syntax: syntax, tokens: tokens, text: src.texts[syntax], pkg: pkg, decls: make([]node, 0, len(syntax.Decls)),
			fromCgo: !slices.Contains(pkg.GoFiles, tokens.Name()), generated: ast.IsGenerated(syntax),
		}
		s.files = append(s.files, in)
		var t *tree
		t, scratch = newTree(syntax, scratch)
		for at := range t.root().Preorder() {
			if name, ok := at.Node().(*ast.Ident); ok {
				s.noteName(pkg, name, at)
				continue
			}
			if at.Parent() == t.root() {
				in.decls = append(in.decls, at)
			}
			if concernsStructs(at.Node(), pkg.TypesInfo) {
				s.structs = append(s.structs, at.Node())
			}
		}
	}
	return scratch
}

func (s *survey) noteName(pkg *packages.Package, name *ast.Ident, at node) {
	obj := pkg.TypesInfo.Uses[name]
	switch obj.(type) {
	case nil:
		switch obj := pkg.TypesInfo.Defs[name].(type) {
		case nil:
		case *types.TypeName:
			if named, ok := obj.Type().(*types.Named); ok && embeds(named) {
				s.embedders = append(s.embedders, named)
			}
		default:
			if !isLocal(obj) {
				s.own.of(obj).def = at
			}
		}
	case *types.Func, *types.Var, *types.Const:
		if isLocal(obj) {
			return
		}
		if obj = declared(obj); obj.Pkg() == pkg.Types {
			s.functions = s.own.of(obj).refer(obj, at, s.functions)
		} else {
			s.imported = append(s.imported, mention{obj, at})
		}
	}
}

// refer notes a use of obj. If that is the first of a function, it adds it to functions.
func (s *symbol) refer(obj types.Object, at node, functions []*types.Func) []*types.Func {
	if fn, ok := obj.(*types.Func); ok && s.refs == nil {
		functions = append(functions, fn)
	}
	s.refs = append(s.refs, at)
	return functions
}

func (p *program) add(pkg *packages.Package, s survey) {
	for _, in := range s.files {
		p.files[in.tokens] = in
	}
	p.functions, p.embedders = append(p.functions, s.functions...), append(p.embedders, s.embedders...)
	for _, ref := range s.imported {
		p.functions = p.symbolsOf(ref.obj.Pkg()).of(ref.obj).refer(ref.obj, ref.at, p.functions)
	}
	for _, n := range s.structs {
		p.structs.note(n, pkg.TypesInfo)
	}
}

func (p *program) symbolsOf(pkg *types.Package) symbols {
	found := p.symbols[pkg]
	if found == nil {
		found = symbols{}
		p.symbols[pkg] = found
	}
	return found
}

// symbol returns what is known of obj, which may be nil.
func (p *program) symbol(obj types.Object) *symbol {
	if obj == nil {
		return &symbol{}
	}
	found := p.symbolsOf(obj.Pkg()).of(obj)
	if !found.def.Valid() && isLocal(obj) {
		p.indexLocals(obj)
	}
	return found
}

// isLocal reports whether obj is a variable of a function.
func isLocal(obj types.Object) bool {
	v, ok := obj.(*types.Var)
	return ok && v.Kind() != types.PackageVar && v.Kind() != types.FieldVar
}

// indexLocals indexes the variables of the declaration around obj. This is done
// on demand, because most are never needed.
func (p *program) indexLocals(obj types.Object) {
	in := p.fileAt(obj.Pos())
	if in == nil {
		return
	}
	decl := in.decls[sort.Search(len(in.decls), func(i int) bool { return in.decls[i].Node().End() > obj.Pos() })]
	if p.indexed[decl] {
		return
	}
	p.indexed[decl] = true
	info, own := in.pkg.TypesInfo, p.symbolsOf(in.pkg.Types)
	for at := range decl.Preorder() {
		switch n := at.Node().(type) {
		case *ast.CaseClause:
			if v := info.Implicits[n]; v != nil {
				p.switched[v] = at
			}
		case *ast.Ident:
			if v := info.Uses[n]; isLocal(v) {
				own.of(v).refer(v, at, nil)
			} else if v := info.Defs[n]; isLocal(v) {
				own.of(v).def = at
			}
		}
	}
}

// definition returns the identifier that declares obj, if that is in the source.
func (p *program) definition(obj types.Object) (node, bool) {
	name := p.symbol(obj).def
	return name, name.Valid()
}

// nameOf is definition for a variable that is known to be in the source.
func (p *program) nameOf(v *types.Var) node { return p.symbol(v).def }

func (p *program) references(obj types.Object) []node { return p.symbol(obj).refs }

// switchClause returns the clause of a type switch that declares v.
func (p *program) switchClause(v *types.Var) (node, bool) {
	if p.symbol(v).def.Valid() {
		return node{}, false
	}
	clause, ok := p.switched[v]
	return clause, ok
}
