package callsites

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
)

// eval returns the term of an expression that has one value.
func (p *program) eval(e ast.Expr) *term {
	e = ast.Unparen(e)
	typed := p.info(e).Types[e]
	switch {
	case typed.Value != nil:
		t := scalarOf(typed.Value, types.Default(typed.Type))
		t.origin = p.constantOrigin(e)
		t.origin.goType = narrower(t.origin.goType, goTypeName(t.typ))
		return t
	case typed.IsNil():
		return &term{kind: null, id: "nil", typ: typed.Type, origin: origin{literal: e, goType: "any"}}
	}
	t := p.evalVariable(e)
	if t.kind == unknown {
		return t.typed(p.typeOf(e))
	}
	return t
}

func (p *program) evalVariable(e ast.Expr) *term {
	switch e := e.(type) {
	case *ast.Ident:
		return p.evalName(e)
	case *ast.SelectorExpr:
		return p.evalSelector(e)
	case *ast.CompositeLit:
		return p.evalComposite(e)
	case *ast.FuncLit:
		return p.closure(e)
	case *ast.CallExpr:
		return p.evalCall(e, 0)
	case *ast.TypeAssertExpr:
		return assertion(p.eval(e.X), p.typeOf(e.Type))
	case *ast.BinaryExpr:
		return p.arithmetic(e.Op, p.typeOf(e), p.eval(e.X), p.eval(e.Y))
	case *ast.IndexListExpr:
		return p.eval(e.X)
	case *ast.IndexExpr:
		if is[*types.Signature](p.typeOf(e.X)) {
			return p.eval(e.X)
		}
		return p.element(e)
	case *ast.StarExpr:
		if isStruct(p.typeOf(e)) {
			return p.eval(e.X).typed(p.typeOf(e))
		}
		return unknownBecause("it is read through the pointer %s", short(e.X))
	case *ast.UnaryExpr:
		switch {
		case e.Op == token.AND && isStruct(p.typeOf(e.X)):
			return p.eval(e.X).typed(p.typeOf(e))
		case e.Op == token.NOT:
			return p.arithmetic(token.EQL, p.typeOf(e), p.eval(e.X), truth(false))
		case e.Op == token.SUB:
			return p.arithmetic(token.SUB, p.typeOf(e), scalarOf(constant.MakeInt64(0), p.typeOf(e)), p.eval(e.X))
		}
	}
	return unknownBecause("%s is computed at run time", short(e))
}

func (p *program) evalName(name *ast.Ident) *term {
	switch obj := p.object(name).(type) {
	case *types.Var:
		return p.variable(obj).through(name)
	case *types.Func:
		return p.namedFunction(obj, nil)
	}
	return unknownBecause("%s is computed at run time", name.Name)
}

func (p *program) evalSelector(e *ast.SelectorExpr) *term {
	selection := p.info(e).Selections[e]
	switch {
	case selection == nil || selection.Kind() == types.MethodExpr:
		return p.evalName(e.Sel)
	case selection.Kind() == types.MethodVal:
		return p.namedFunction(selection.Obj().(*types.Func), p.receiver(e))
	}
	return p.fieldPath(p.eval(e.X), selection.Recv(), selection.Index(), e.Sel)
}

// receiver returns the receiver of a method value, which may be an embedded field.
func (p *program) receiver(e *ast.SelectorExpr) *term {
	selection := p.info(e).Selections[e]
	path := selection.Index()
	return p.fieldPath(p.eval(e.X), selection.Recv(), path[:len(path)-1], nil)
}

func (p *program) evalComposite(e *ast.CompositeLit) *term {
	t := term{typ: p.typeOf(e)}
	var args []*term
	switch typ := pointee(t.typ).Underlying().(type) {
	case *types.Struct:
		t.kind = record
		for i, value := range fieldValues(e, typ) {
			if value == nil {
				args = append(args, zero(typ.Field(i).Type()))
			} else {
				args = append(args, p.evalField(typ.Field(i), value))
			}
		}
	case *types.Map:
		t.kind = table
		for _, element := range e.Elts {
			pair := element.(*ast.KeyValueExpr)
			args = append(args, p.eval(pair.Key), p.eval(pair.Value))
		}
	case *types.Slice, *types.Array:
		t.kind = list
		for _, element := range e.Elts {
			if is[*ast.KeyValueExpr](element) {
				return unknownBecause("%s has indexed elements", short(e))
			}
			args = append(args, p.eval(element))
		}
		if array, ok := typ.(*types.Array); ok && array.Len() != int64(len(args)) {
			return unknownBecause("%s leaves elements out", short(e))
		}
	default:
		return unknownBecause("the type of %s is a type parameter", short(e))
	}
	if name := goTypeName(t.typ); name != "" && p.isPlainLiteral(e) {
		t.origin = origin{literal: e, goType: name}
	}
	return compound(t, t.typ.String(), args)
}

// fieldValues returns what a literal gives for each field, or nil.
func fieldValues(e *ast.CompositeLit, typ *types.Struct) []ast.Expr {
	values := make([]ast.Expr, typ.NumFields())
	for i, element := range e.Elts {
		pair, keyed := element.(*ast.KeyValueExpr)
		if !keyed {
			values[i] = element
			continue
		}
		for j := range values {
			if typ.Field(j).Name() == pair.Key.(*ast.Ident).Name {
				values[j] = pair.Value
			}
		}
	}
	return values
}

func zero(typ types.Type) *term {
	switch under := typ.Underlying().(type) {
	case *types.Basic:
		switch {
		case under.Info()&types.IsBoolean != 0:
			return scalarOf(constant.MakeBool(false), typ)
		case under.Info()&types.IsString != 0:
			return scalarOf(constant.MakeString(""), typ)
		case under.Info()&types.IsNumeric != 0:
			return scalarOf(constant.MakeInt64(0), typ)
		}
	case *types.Struct:
		var fields []*term
		for field := range under.Fields() {
			fields = append(fields, zero(field.Type()))
		}
		return compound(term{kind: record, typ: typ}, typ.String(), fields)
	case *types.Array:
	default:
		if !is[*types.TypeParam](types.Unalias(typ)) {
			return &term{kind: null, id: "nil", typ: typ}
		}
	}
	return unknownBecause("it is the zero value of %s", typeName(typ))
}

// element returns an element of a literal map or slice.
func (p *program) element(e *ast.IndexExpr) *term {
	typ := p.typeOf(e)
	if tuple, ok := typ.(*types.Tuple); ok {
		typ = tuple.At(0).Type()
	}
	from := unknownBecause("%s is looked up at run time", short(e)).typed(typ)
	return operate("element", typ, func(args []*term) *term {
		container, index := args[0], args[1]
		if container.waiting() || index.waiting() {
			return nil
		}
		if index.kind != scalar {
			return from
		}
		switch container.kind {
		case list:
			if i, ok := constant.Int64Val(index.value); ok && 0 <= i && i < int64(len(container.args)) {
				return container.args[i].withoutOrigin()
			}
		case table:
			for i := 0; i < len(container.args); i += 2 {
				if key := container.args[i]; key.kind != scalar {
					return from
				} else if key.id == index.id {
					return container.args[i+1].withoutOrigin()
				}
			}
			return zero(typ)
		}
		return from
	}, p.container(e.X), p.eval(e.Index))
}

// container is eval, except that an element of a parameter is not traced to the
// callers: that is how command lines and requests arrive.
func (p *program) container(e ast.Expr) *term {
	if t := p.eval(e); !t.waiting() {
		return t
	}
	return unknownBecause("%s is filled at run time", short(e))
}

func isStruct(t types.Type) bool { return is[*types.Struct](t.Underlying()) }

func typeName(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }

// short returns an expression as it fits in a message.
func short(e ast.Expr) string {
	const most = 60
	text := []rune(types.ExprString(e))
	if len(text) > most {
		return string(text[:most]) + "…"
	}
	return string(text)
}
