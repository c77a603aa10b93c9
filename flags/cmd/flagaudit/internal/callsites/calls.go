package callsites

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// namedFunction returns fn as a value, bound to recv if that is not nil.
func (p *program) namedFunction(fn *types.Func, recv *term) *term {
	t := term{kind: function, method: fn.Origin()}
	var args []*term
	if decl, ok := p.declaration(fn); ok {
		t.fn = decl.Node()
		if recv != nil {
			t.captured, args = []*types.Var{t.method.Signature().Recv()}, []*term{recv}
		}
	}
	return compound(t, fn.FullName(), args)
}

// closure returns a function literal as a value.
func (p *program) closure(literal *ast.FuncLit) *term {
	t := term{kind: function, fn: literal}
	var args []*term
	for scope := p.info(literal).Scopes[literal.Type].Parent(); scope.Parent().Parent() != types.Universe; scope = scope.Parent() {
		for _, name := range scope.Names() {
			if v, ok := scope.Lookup(name).(*types.Var); ok && (v.Kind() == types.ParamVar || v.Kind() == types.RecvVar) {
				t.captured, args = append(t.captured, v), append(args, parameterOf(v))
			}
		}
	}
	return compound(t, fmt.Sprint("func ", literal.Pos()), args)
}

// evalCall returns result i of a call or conversion.
func (p *program) evalCall(call *ast.CallExpr, i int) *term {
	info := p.info(call)
	typ := info.TypeOf(call)
	if info.Types[call.Fun].IsType() {
		return convert(p.eval(call.Args[0]), typ)
	}
	if tuple, ok := typ.(*types.Tuple); ok {
		typ = tuple.At(i).Type()
	}
	result := func() *term { return unknownBecause("it comes from %s", short(call)).typed(typ) }
	selector, _ := ast.Unparen(call.Fun).(*ast.SelectorExpr)
	if selection := info.Selections[selector]; selection == nil || selection.Kind() != types.MethodVal {
		selector = nil
	}

	switch callee := typeutil.Callee(info, call).(type) {
	case *types.Builtin:
		if callee.Name() == "make" && is[*types.Map](typ.Underlying()) {
			return compound(term{kind: table, typ: typ}, typ.String(), nil)
		}
		return result()
	case *types.Func:
		if t, ok := p.standardCall(call, callee); ok {
			return t
		}
		if t, ok := p.sdkCall(call, callee); ok {
			return t
		}
		// The file system is the receiver of the method, and the first argument of fs.ReadFile.
		if args := call.Args; i == 0 && callee.Name() == "ReadFile" {
			if selector != nil {
				args = append([]ast.Expr{selector.X}, args...)
			}
			if t := p.embeddedFile(args); t != nil {
				return t
			}
		}
		if isAbstract(callee) && selector != nil && len(call.Args) == 0 {
			return p.dispatch(p.receiver(selector), callee, i, result())
		}
		if decl, ok := p.declaration(callee); ok {
			if t := p.result(decl, i); t.kind != unknown || t.embeds != "" {
				t = substitute(t, p.arguments(decl, call, p.direct(decl, call)))
				return t.typed(typ).through(calleeName(call))
			}
		}
	}

	var inputs []*term
	if selector != nil && mayHoldKey(p.typeOf(selector.X)) {
		inputs = append(inputs, p.eval(selector.X))
	}
	for _, arg := range call.Args {
		if mayHoldKey(p.typeOf(arg)) {
			inputs = append(inputs, p.eval(arg))
		}
	}
	return p.opaque(result(), inputs...)
}

// calleeName returns the identifier that names the function in a static call.
func calleeName(call *ast.CallExpr) *ast.Ident {
	for e := call.Fun; ; {
		switch inner := ast.Unparen(e).(type) {
		case *ast.IndexExpr:
			e = inner.X
		case *ast.IndexListExpr:
			e = inner.X
		case *ast.SelectorExpr:
			return inner.Sel
		default:
			return inner.(*ast.Ident)
		}
	}
}

// direct returns how a call that names fn passes the receiver.
func (p *program) direct(fn node, call *ast.CallExpr) use {
	selector, _ := ast.Unparen(call.Fun).(*ast.SelectorExpr)
	if selector == nil || p.signature(fn).Recv() == nil {
		return use{}
	}
	return use{selector: selector}
}

// dispatch calls a method that has no parameters on whatever recv turns out to be.
func (p *program) dispatch(recv *term, method *types.Func, i int, otherwise *term) *term {
	var call func(args []*term) *term
	call = func(args []*term) *term {
		recv := args[0]
		if recv.waiting() {
			t := compound(term{kind: pending, typ: otherwise.typ, carried: true}, fmt.Sprint(method.Name(), i), args)
			t.redo = call
			return t
		}
		if recv.typ == nil {
			return otherwise
		}
		obj, path, _ := types.LookupFieldOrMethod(recv.typ, true, method.Pkg(), method.Name())
		fn, ok := obj.(*types.Func)
		if !ok {
			return otherwise
		}
		decl, ok := p.declaration(fn)
		if !ok {
			return otherwise
		}
		recv = p.fieldPath(recv, recv.typ, path[:len(path)-1], nil)
		return substitute(p.result(decl, i), func(*types.Var) *term { return recv }).withoutOrigin()
	}
	return call([]*term{recv})
}

type resultOf struct {
	fn    ast.Node
	index int
}

// result returns what a function returns in place i, if that is always the same.
// A zero value returned with an error does not count, as that is how a constructor fails.
func (p *program) result(fn node, i int) *term {
	key := resultOf{fn.Node(), i}
	if t, ok := p.results[key]; ok {
		return t
	}
	varies := unknownBecause("%s has several results", fn.Node().(*ast.FuncDecl).Name.Name)
	p.results[key] = varies

	results := p.signature(fn).Results()
	if len(p.writes(results.At(i))) > 0 {
		return varies
	}
	last := results.Len() - 1
	canFail := i < last && endsInError(results)
	var same *term
	for _, statement := range returns(fn) {
		var t *term
		switch values := statement.Results; len(values) {
		case 0:
			return varies
		case results.Len():
			t = p.eval(values[i])
			if canFail && !p.info(statement).Types[values[last]].IsNil() && t.id == zero(results.At(i).Type()).id {
				continue
			}
		default:
			t = p.evalCall(ast.Unparen(values[0]).(*ast.CallExpr), i)
		}
		inLoop := slices.ContainsFunc(t.free, func(v *types.Var) bool { return p.loopOf(v) != nil })
		if inLoop || same != nil && same.id != t.id {
			return varies
		}
		if same != nil {
			t = t.withoutOrigin()
		}
		same = t
	}
	if same != nil {
		p.results[key] = same
	}
	return p.results[key]
}

func returns(fn node) (statements []*ast.ReturnStmt) {
	ast.Inspect(fn.Node(), func(n ast.Node) bool {
		if statement, ok := n.(*ast.ReturnStmt); ok {
			statements = append(statements, statement)
		}
		return n == fn.Node() || !is[*ast.FuncLit](n)
	})
	return statements
}

// arguments binds the parameters of fn to what call passes.
func (p *program) arguments(fn node, call *ast.CallExpr, how use) binding {
	sig := p.signature(fn)
	return func(v *types.Var) *term {
		if v == sig.Recv() {
			return p.receiverOf(call, how)
		}
		i := slices.Index(slices.Collect(sig.Params().Variables()), v)
		switch {
		case i < 0:
			return nil
		case sig.Variadic() && i == sig.Params().Len()-1:
			return unknownBecause("%s is variadic", v.Name())
		}
		return p.argument(call, i, how).typed(v.Type())
	}
}

// argument returns argument i of call, not counting a receiver.
func (p *program) argument(call *ast.CallExpr, i int, how use) *term {
	if p.passesReceiver(how) {
		i++
	}
	if len(call.Args) == 1 && is[*types.Tuple](p.typeOf(call.Args[0])) {
		return p.evalCall(ast.Unparen(call.Args[0]).(*ast.CallExpr), i)
	}
	return p.eval(call.Args[i])
}

// passesReceiver reports whether a use is of a method expression.
func (p *program) passesReceiver(how use) bool {
	return how.selector != nil && p.info(how.selector).Selections[how.selector].Kind() == types.MethodExpr
}

func (p *program) receiverOf(call *ast.CallExpr, how use) *term {
	if !p.passesReceiver(how) {
		return p.receiver(how.selector)
	}
	selection := p.info(how.selector).Selections[how.selector]
	path := selection.Index()
	return p.fieldPath(p.argument(call, 0, use{}), selection.Recv(), path[:len(path)-1], nil)
}

// receivedAs returns the parameter or receiver of callee that takes argument i.
func receivedAs(info *types.Info, call *ast.CallExpr, callee *types.Func, i int) *types.Var {
	sig := callee.Origin().Signature()
	selector, _ := ast.Unparen(call.Fun).(*ast.SelectorExpr)
	if selection := info.Selections[selector]; selection != nil && selection.Kind() == types.MethodExpr {
		if i == 0 {
			return sig.Recv()
		}
		i--
	}
	return sig.Params().At(min(i, sig.Params().Len()-1))
}
