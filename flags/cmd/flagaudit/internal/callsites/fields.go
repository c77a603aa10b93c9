package callsites

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// structIndex records how the fields of structs get their values, other than by
// assignment to the field.
type structIndex struct {
	set         map[*types.Var][]ast.Expr // by literals
	omitted     map[*types.Var]bool       // left zero somewhere
	overwritten map[*types.Var]bool       // through a pointer to the struct
	decoded     map[types.Type]bool
}

func newStructIndex() structIndex {
	return structIndex{map[*types.Var][]ast.Expr{}, map[*types.Var]bool{}, map[*types.Var]bool{}, map[types.Type]bool{}}
}

// concernsStructs is a quick test of whether note would record anything.
func concernsStructs(n ast.Node, info *types.Info) bool {
	switch n := n.(type) {
	case *ast.CompositeLit:
		return true
	case *ast.ValueSpec:
		return len(n.Values) == 0
	case *ast.AssignStmt:
		return slices.ContainsFunc(n.Lhs, func(e ast.Expr) bool { return is[*ast.StarExpr](ast.Unparen(e)) })
	case *ast.CallExpr:
		name, _ := n.Fun.(*ast.Ident)
		return name != nil && name.Name == "new" ||
			slices.ContainsFunc(n.Args, func(e ast.Expr) bool { return is[*types.Pointer](info.TypeOf(e).Underlying()) })
	}
	return false
}

func (s structIndex) note(n ast.Node, info *types.Info) {
	switch n := n.(type) {
	case *ast.CompositeLit:
		if typ, ok := pointee(info.TypeOf(n)).Underlying().(*types.Struct); ok {
			for i, value := range fieldValues(n, typ) {
				if field := typ.Field(i).Origin(); value == nil {
					s.omitted[field] = true
				} else {
					s.set[field] = append(s.set[field], value)
				}
			}
		}
	case *ast.ValueSpec:
		if n.Type != nil && len(n.Values) == 0 {
			markFields(info.TypeOf(n.Type), s.omitted)
		}
	case *ast.AssignStmt:
		for _, target := range n.Lhs {
			if is[*ast.StarExpr](ast.Unparen(target)) {
				markFields(info.TypeOf(target), s.overwritten)
			}
		}
	case *ast.CallExpr:
		s.noteCall(n, info)
	}
}

// noteCall looks for pointers to structs that are passed as an interface or a
// type parameter, as they are to a decoder.
func (s structIndex) noteCall(call *ast.CallExpr, info *types.Info) {
	switch callee := typeutil.Callee(info, call).(type) {
	case *types.Builtin:
		if callee.Name() == "new" {
			markFields(info.TypeOf(call.Args[0]), s.omitted)
		}
	case *types.Func:
		for i, arg := range call.Args {
			param := receivedAs(info, call, callee, i).Type()
			if slice, ok := param.(*types.Slice); ok {
				param = slice.Elem()
			}
			if types.IsInterface(pointee(param)) && is[*types.Pointer](info.TypeOf(arg).Underlying()) &&
				!inSDK(callee) && !onlyReads(callee) {
				s.markDecoded(info.TypeOf(arg))
			}
		}
	}
}

func (s structIndex) markDecoded(t types.Type) {
	t = pointee(t)
	typ, ok := t.Underlying().(*types.Struct)
	if !ok || s.decoded[t] {
		return
	}
	s.decoded[t] = true
	for field := range typ.Fields() {
		if field.Exported() {
			s.overwritten[field.Origin()] = true
		}
		if field.Embedded() {
			s.markDecoded(field.Type())
		}
	}
}

func markFields(t types.Type, marks map[*types.Var]bool) {
	if typ, ok := t.Underlying().(*types.Struct); ok {
		for field := range typ.Fields() {
			marks[field.Origin()] = true
		}
	}
}

// fieldPath selects a field of base, which has type typ, through embedded ones.
func (p *program) fieldPath(base *term, typ types.Type, path []int, name *ast.Ident) *term {
	for _, i := range path {
		fields, ok := pointee(typ).Underlying().(*types.Struct)
		if !ok {
			return unknownBecause("it is a field of %s", typeName(typ))
		}
		base, typ = p.field(base, fields.Field(i), i, name), fields.Field(i).Type()
	}
	return base
}

func (p *program) field(base *term, field *types.Var, i int, name *ast.Ident) *term {
	typ := field.Type()
	field = field.Origin()
	atRunTime := func() *term { return unknownBecause("the field %s is filled at run time", field.Name()).typed(typ) }
	// Writes in other modules' code are not analysed.
	if _, ours := p.definition(field); p.fieldMayChange(field) || !ours && !field.Embedded() {
		return atRunTime()
	}
	// A flag kept in a field is supplied where it is used, not where its holder is.
	if base.waiting() && isStruct(pointee(typ)) && !field.Embedded() && !mayHoldKey(typ) {
		if sole := p.soleValue(field); sole != nil {
			return sole
		}
	}
	apply := func(args []*term) *term {
		base := args[0]
		switch {
		case base.waiting():
			return nil
		case base.kind == record && i < len(base.args):
			if name == nil {
				return base.args[i].typed(typ)
			}
			return base.args[i].typed(typ).through(name)
		}
		if sole := p.soleValue(field); sole != nil && !field.Exported() {
			return sole.withoutOrigin()
		}
		if base.kind == unknown && base.typ != nil && mayHoldKey(base.typ) {
			return base.typed(typ)
		}
		return atRunTime()
	}
	operation := fmt.Sprint("field ", field.Pos(), field.Name())
	var selectFrom func(args []*term) *term
	selectFrom = func(args []*term) *term {
		base := args[0]
		t := operate(operation, typ, apply, base)
		if base.waiting() {
			t.redo, t.carried = selectFrom, true
			t.input = t.input || len(p.structs.set[field]) == 0 && base.free[0].Kind() != types.RecvVar
		}
		return t
	}
	return selectFrom([]*term{base})
}

func (p *program) fieldMayChange(field *types.Var) bool {
	return len(p.writes(field)) > 0 || p.structs.overwritten[field] || p.contentsMayChange(field, map[*types.Var]bool{})
}

// soleValue returns a field's value if it is the same in every struct of its type,
// and otherwise nil.
func (p *program) soleValue(field *types.Var) *term {
	s := p.symbol(field)
	if values := p.structs.set[field]; !s.evaluated && len(values) == 1 && !p.structs.omitted[field] {
		s.evaluated = true
		if value := p.eval(values[0]); !value.open() && value.kind != unknown {
			s.term = value.typed(field.Type())
		}
	}
	return s.term
}
