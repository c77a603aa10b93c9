package callsites

import (
	"go/ast"
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strconv"

	"golang.org/x/tools/go/types/typeutil"
)

const fxPackage = "go.uber.org/fx"

// A reach holds the evaluations that one client may be used for.
type reach struct {
	selectors map[*ast.SelectorExpr]bool // the methods that are selected from it
	holders   map[*types.Var]bool        // the variables and fields that it is put in
	// lost is set if it goes where it cannot be followed, and lostAsInterface if
	// it does so inside an interface, and can only be called through one.
	lost, lostAsInterface bool
}

// reaches answers whether the method that selector names is called on the client.
func (p *program) reaches(r *reach, selector *ast.SelectorExpr) answer {
	selection := p.info(selector).Selections[selector]
	if r.selectors[selector] || r.embeddedIn(selection) {
		return yes
	}
	if r.lost || r.lostAsInterface && isAbstract(selection.Obj().(*types.Func)) {
		return maybe
	}
	return no
}

// embeddedIn reports whether a method is promoted from a field that holds the client.
func (r *reach) embeddedIn(selection *types.Selection) bool {
	typ, path := selection.Recv(), selection.Index()
	for _, i := range path[:len(path)-1] {
		field := pointee(typ).Underlying().(*types.Struct).Field(i)
		if r.holders[field.Origin()] {
			return true
		}
		typ = field.Type()
	}
	return false
}

// reachOf follows the client that b makes through variables, fields, parameters and
// results, and through fx where it is provided under a name.
func (p *program) reachOf(b *binder) *reach {
	if b.reach != nil {
		return b.reach
	}
	t := tracer{program: p, anyType: true, seen: map[*types.Var]bool{}}
	r := &reach{selectors: map[*ast.SelectorExpr]bool{}, holders: t.seen}
	if b.reach = r; b.escapes {
		t.escape(b.at, use{})
	} else {
		t.follow(b.at, use{})
	}
	for examined := map[*types.Var]bool{}; len(t.found) > 0 || len(examined) < len(r.holders); {
		ends := t.found
		t.found = nil
		for _, end := range ends {
			if selector, ok := end.at.Parent().Node().(*ast.SelectorExpr); ok {
				r.selectors[selector] = true
			} else if !t.followName(t.providedAs(end.at)) {
				r.lose(p.typeOf(end.at.Node().(ast.Expr)))
			}
		}
		for v := range r.holders {
			if examined[v] {
				continue
			}
			examined[v] = true
			// The struct has the client's methods, and may be put in an interface.
			r.lostAsInterface = r.lostAsInterface || v.Embedded()
			if tag, provided := p.resultField(v); provided && !t.followName(tag) {
				r.lose(v.Type())
			}
		}
	}
	r.lost = r.lost || r.lostAsInterface && p.assertsClient()
	return r
}

// lose notes that the client is out of sight in a value of type t, or as its result.
func (r *reach) lose(t types.Type) {
	if givesInterface(t) {
		r.lostAsInterface = true
	} else {
		r.lost = true
	}
}

// givesInterface reports whether a value of type t can only give a client as an interface with methods.
func givesInterface(t types.Type) bool {
	if fn, ok := t.Underlying().(*types.Signature); ok {
		results := slices.Collect(fn.Results().Variables())
		return !slices.ContainsFunc(results, func(v *types.Var) bool { return isClient(v.Type()) }) &&
			slices.ContainsFunc(results, func(v *types.Var) bool {
				return types.IsInterface(v.Type()) && v.Type() != types.Universe.Lookup("error").Type()
			})
	}
	methods, ok := t.Underlying().(*types.Interface)
	return ok && !methods.Empty()
}

// assertsClient reports whether the source takes the SDK's client out of an interface.
func (p *program) assertsClient() bool {
	for _, pkg := range p.packages {
		for _, file := range pkg.Syntax {
			for n := range ast.Preorder(file) {
				var asserted []ast.Expr
				switch n := n.(type) {
				case *ast.TypeAssertExpr:
					asserted = []ast.Expr{n.Type}
				case *ast.CaseClause:
					asserted = n.List
				}
				for _, expr := range asserted {
					if typed := pkg.TypesInfo.Types[expr]; typed.IsType() && isOpenFeatureType(pointee(typed.Type), "Client") {
						return true
					}
				}
			}
		}
	}
	return false
}

// isClient reports whether t is the SDK's client, or could be asserted to be.
func isClient(t types.Type) bool {
	methods, ok := t.Underlying().(*types.Interface)
	return ok && methods.Empty() || isOpenFeatureType(pointee(t), "Client")
}

// fxCall returns n if it is a call of the function of fx with that name, and otherwise nil.
func (p *program) fxCall(n ast.Node, name string) *ast.CallExpr {
	if call, ok := n.(*ast.CallExpr); ok {
		if fn := typeutil.StaticCallee(p.info(call), call); fn != nil && fn.FullName() == fxPackage+"."+name {
			return call
		}
	}
	return nil
}

// annotations returns the tags of a call of fx.ResultTags or fx.ParamTags, and false if they are not known.
func (p *program) annotations(call *ast.CallExpr) (tags []reflect.StructTag, known bool) {
	for _, arg := range call.Args {
		t := p.eval(arg)
		if t.kind != scalar {
			return nil, false
		}
		tags = append(tags, reflect.StructTag(constant.StringVal(t.value)))
	}
	return tags, true
}

// providedAs returns the tag that fx.Annotate gives to a value, or to a function's only result.
func (p *program) providedAs(at node) reflect.StructTag {
	annotate := p.fxCall(at.Parent().Node(), "Annotate")
	if annotate == nil {
		return ""
	}
	if fn, ok := p.typeOf(annotate.Args[0]).Underlying().(*types.Signature); ok {
		if n := fn.Results().Len(); n > 2 || n == 2 && !endsInError(fn.Results()) {
			return ""
		}
	}
	for _, arg := range annotate.Args[1:] {
		if call := p.fxCall(arg, "ResultTags"); call != nil {
			if tags, _ := p.annotations(call); len(tags) > 0 {
				return tags[0]
			}
		}
	}
	return ""
}

// fieldTag returns the tag of a field that the source declares.
func fieldTag(name node) reflect.StructTag {
	field, ok := name.Parent().Node().(*ast.Field)
	if !ok || field.Tag == nil {
		return ""
	}
	tag, _ := strconv.Unquote(field.Tag.Value)
	return reflect.StructTag(tag)
}

// resultField reports whether v is a field of a struct that embeds fx.Out, and returns its tag.
func (p *program) resultField(v *types.Var) (reflect.StructTag, bool) {
	name := p.nameOf(v)
	fields, ok := name.Parent().Parent().Node().(*ast.FieldList)
	return fieldTag(name), ok && v.IsField() && slices.ContainsFunc(fields.List, func(field *ast.Field) bool {
		return field.Names == nil && types.Unalias(p.typeOf(field.Type)).String() == "go.uber.org/dig.Out"
	})
}

// followName follows a value into the fields and parameters that ask fx for the name
// in its tag. It reports whether it has a name, and those are all known.
func (t *tracer) followName(provided reflect.StructTag) bool {
	name := provided.Get("name")
	if name == "" {
		return false
	}
	var askers []*types.Var
	for _, pkg := range t.packages {
		for obj, s := range t.symbolsOf(pkg.Types) {
			if v, ok := obj.(*types.Var); ok && v.IsField() && fieldTag(s.def).Get("name") == name {
				askers = append(askers, v)
			}
		}
	}
	known := true
	for _, fn := range t.functions {
		if fn.Name() == "ParamTags" && fn.FullName() == fxPackage+".ParamTags" {
			for _, u := range t.usesOfName(fn) {
				params, ok := t.paramsNamed(u, name)
				askers, known = append(askers, params...), known && ok
			}
		}
	}
	for _, v := range askers {
		if isClient(v.Type()) || types.IsInterface(v.Type()) {
			known = t.followVariable(v, use{}) && known
		}
	}
	return known
}

// paramsNamed returns the parameters to which a use of fx.ParamTags gives a name, and false if they are not known.
func (p *program) paramsNamed(u use, name string) (params []*types.Var, known bool) {
	if u.escapes {
		return nil, false
	}
	tags, known := p.annotations(u.at.Node().(*ast.CallExpr))
	annotate := p.fxCall(u.at.Parent().Node(), "Annotate")
	for i, tag := range tags {
		if tag.Get("name") != name {
			continue
		}
		if annotate == nil {
			return nil, false
		}
		var fn *types.Signature
		switch target := p.eval(annotate.Args[0]); {
		case target.method != nil:
			fn = target.method.Signature()
		case target.fn != nil:
			fn = p.typeOf(target.fn.(*ast.FuncLit)).(*types.Signature)
		default:
			return nil, false
		}
		if i < fn.Params().Len() {
			params = append(params, fn.Params().At(i))
		}
	}
	return params, known
}
