package callsites

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// constantOrigin returns the literal that a constant expression is a name or a
// conversion of.
func (p *program) constantOrigin(e ast.Expr) origin {
	e = ast.Unparen(e)
	var from origin
	if call, ok := e.(*ast.CallExpr); ok && p.info(e).Types[call.Fun].IsType() {
		from = p.constantOrigin(call.Args[0])
	} else if p.isPlainLiteral(e) {
		from.literal = e
	} else if name, ok := p.definition(p.object(e)); ok {
		spec := name.Parent().Node().(*ast.ValueSpec)
		if len(spec.Values) == 0 || isRepeated(name.Parent()) {
			return origin{}
		}
		from = p.constantOrigin(spec.Values[slices.Index(spec.Names, name.Node().(*ast.Ident))])
		if selector, ok := e.(*ast.SelectorExpr); ok {
			from.via = append(from.via, selector.Sel)
		} else {
			from.via = append(from.via, e.(*ast.Ident))
		}
	}
	from.goType = narrower(from.goType, goTypeName(p.typeOf(e)))
	return from
}

// isRepeated reports whether the next constant takes its value from spec.
func isRepeated(spec node) bool {
	next, ok := spec.NextSibling()
	return ok && len(next.Node().(*ast.ValueSpec).Values) == 0
}

// isPlainLiteral reports whether e can be replaced without losing a use of a name.
func (p *program) isPlainLiteral(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.BasicLit:
		return true
	case *ast.Ident:
		obj := p.object(e)
		return obj != nil && obj.Parent() == types.Universe && e.Name != "iota"
	case *ast.UnaryExpr:
		return (e.Op == token.SUB || e.Op == token.ADD) && is[*ast.BasicLit](e.X)
	case *ast.KeyValueExpr:
		return p.isPlainLiteral(e.Key) && p.isPlainLiteral(e.Value)
	case *ast.CompositeLit:
		return !is[*ast.SelectorExpr](e.Type) && !slices.ContainsFunc(e.Elts, func(e ast.Expr) bool { return !p.isPlainLiteral(e) })
	}
	return false
}

// goTypes are the values of Literal.GoType, the narrowest first.
var goTypes = []string{
	"bool", "string", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint", "uint64", "int", "int64",
	"float32", "float64", "map[string]any", "[]any", "any",
}

var anything = types.Universe.Lookup("any").Type()

// goTypeName returns the name of t among goTypes, or "".
func goTypeName(t types.Type) string {
	switch t := t.Underlying().(type) {
	case *types.Basic:
		if name := types.Typ[t.Kind()].Name(); slices.Contains(goTypes, name) {
			return name
		}
	case *types.Map:
		if types.Identical(t, types.NewMap(types.Typ[types.String], anything)) {
			return "map[string]any"
		}
	case *types.Slice:
		if types.Identical(t.Elem(), anything) {
			return "[]any"
		}
	}
	return ""
}

func narrower(a, b string) string {
	if a == "" || b != "" && slices.Index(goTypes, b) < slices.Index(goTypes, a) {
		return b
	}
	return a
}

// readers records who reads each literal that serves as a default.
type readers struct {
	*program
	literals map[ast.Expr]*literalUse
	defaults map[*ast.Ident]bool // the names that hand a default on
	private  map[types.Object]bool
}

// A literalUse sums up the flows whose default is one literal.
type literalUse struct {
	key    string // the id of their one key, or severalKeys
	goType string
	via    []*ast.Ident
	// wrappers are the names of the functions that give the literal to their callers' keys.
	wrappers []string
}

const severalKeys = "several"

func newReaders(p *program, flows []*flow) *readers {
	r := &readers{
		program: p, literals: make(map[ast.Expr]*literalUse, len(flows)),
		defaults: make(map[*ast.Ident]bool, len(flows)), private: map[types.Object]bool{},
	}
	for _, f := range flows {
		p.markUsedElsewhere(f.key)
		from := f.def.origin
		if from.literal == nil {
			p.markPartsUsedElsewhere(f.def, map[*term]bool{})
			continue
		}
		read := r.literals[from.literal]
		if read == nil {
			read = &literalUse{key: f.key.id}
			r.literals[from.literal] = read
		}
		if read.key != f.key.id || f.key.kind != scalar {
			read.key = severalKeys
		}
		for inner := f; inner != nil; inner = inner.from {
			// The default was fixed in a wrapper, which code outside the source may call.
			if fn, ok := enclosingFunction(inner.at); ok && inner.key.open() && !inner.def.open() {
				if read.wrappers = append(read.wrappers, namesOf(fn)...); p.usedUnseen[p.fileOf(fn.Node()).pkg.PkgPath] {
					read.key = severalKeys
				}
			}
		}
		read.goType, read.via = narrower(read.goType, from.goType), append(read.via, from.via...)
		for _, name := range from.via {
			r.defaults[name] = true
		}
	}
	return r
}

func (p *program) markPartsUsedElsewhere(t *term, seen map[*term]bool) {
	for _, part := range t.args {
		if !seen[part] {
			seen[part] = true
			p.markUsedElsewhere(part)
			p.markPartsUsedElsewhere(part, seen)
		}
	}
}

// rewritable returns where e stands, if changing it changes the defaults of one
// key and nothing else.
func (r *readers) rewritable(e ast.Expr) *Literal {
	read := r.literals[e]
	if read == nil || read.key == severalKeys || read.goType == "" || r.usedElsewhere[e] {
		return nil
	}
	in := r.fileOf(e)
	if in.pkg.Module == nil || !in.pkg.Module.Main || in.generated ||
		slices.ContainsFunc(read.via, func(name *ast.Ident) bool { return !r.onlyForDefaults(r.object(name)) }) {
		return nil
	}
	start, end := in.tokens.Offset(e.Pos()), in.tokens.Offset(e.End())
	// The parser drops carriage returns from a raw string, and so misplaces its end.
	if raw, ok := e.(*ast.BasicLit); ok && raw.Value[0] == '`' {
		end = start + 1 + slices.Index(in.text[start+1:], '`') + 1
	}
	names := slices.Clone(read.wrappers)
	for _, name := range read.via {
		if !isLocal(r.object(name)) {
			names = append(names, name.Name)
		}
	}
	slices.Sort(names)
	return &Literal{File: in.tokens.Name(), Start: start, End: end, Text: string(in.text[start:end]), GoType: read.goType, Names: slices.Compact(names)}
}

// onlyForDefaults reports whether every read of obj hands on a default.
func (r *readers) onlyForDefaults(obj types.Object) bool {
	only, ok := r.private[obj]
	if !ok {
		only = (!obj.Exported() || !r.usedUnseen[obj.Pkg().Path()]) && !slices.ContainsFunc(r.references(obj), func(ref node) bool {
			pair, _ := ref.Parent().Node().(*ast.KeyValueExpr)
			v, _ := obj.(*types.Var)
			setsField := v != nil && v.IsField() && pair != nil && pair.Key == ref.Node()
			return !r.defaults[ref.Node().(*ast.Ident)] && !setsField && !r.isWrite(whole(ref))
		})
		r.private[obj] = only
	}
	return only
}
