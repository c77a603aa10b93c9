package callsites

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// nothing is no value at all, or an option that sets no default.
var nothing = &term{kind: null, id: "nil", typ: types.Typ[types.UntypedNil]}

// defaultOf returns the default of a call of e.
func (p *program) defaultOf(e *evaluator, call *ast.CallExpr, how use) *term {
	if len(e.sdk.ownDefaults) > 0 {
		for _, obj := range p.imported(e.sdk) {
			if slices.Contains(e.sdk.ownDefaults, obj.Name()) && len(p.references(obj)) > 0 {
				return unknownBecause("it comes from the client's %s", obj.Name())
			}
		}
	}
	last := e.fn.Signature().Params().Len() - 1
	switch e.def {
	case afterKey:
		return p.argument(call, e.key+1, how)
	case lastArgument:
		return p.argument(call, last, how)
	case optionOrFalse:
		return p.fallbackOption(call, last, how, truth(false))
	case optionOrNil:
		return p.fallbackOption(call, last, how, nothing)
	case alwaysFalse:
		return truth(false)
	default:
		return nothing
	}
}

// fallbackOption returns the fallback among the options that begin at argument
// first, which are functions or one struct. If they give none, it is unset.
func (p *program) fallbackOption(call *ast.CallExpr, first int, how use, unset *term) *term {
	if p.passesReceiver(how) {
		first++
	}
	if call.Ellipsis.IsValid() || len(call.Args) == 1 && is[*types.Tuple](p.typeOf(call.Args[0])) {
		return unknownBecause("its options are put together at run time")
	}
	var options []*term
	for _, arg := range call.Args[first:] {
		options = append(options, p.eval(arg))
	}
	return operate("fallback option", nil, func(options []*term) *term {
		chosen := unset
		for _, option := range options {
			for _, value := range p.fallbacksIn(option) {
				switch {
				case value.waiting():
					return nil
				case value.kind == scalar:
					chosen = value
				case value.kind != null:
					return unknownBecause("its fallback option is computed at run time")
				}
			}
		}
		return chosen
	}, options...)
}

// fallbacksIn returns the fields of a struct of options that give a fallback, or
// else the option itself.
func (p *program) fallbacksIn(option *term) (values []*term) {
	if option.kind != record {
		return []*term{option}
	}
	fields := pointee(option.typ).Underlying().(*types.Struct)
	for i, value := range option.args {
		if field := fields.Field(i); strings.Contains(field.Name(), "Fallback") {
			if len(p.writes(field)) > 0 {
				value = unknownBecause("the field %s is filled at run time", field.Name())
			}
			values = append(values, value)
		}
	}
	return values
}

// sdkCall evaluates the functions with which vendors' SDKs wrap a default.
func (p *program) sdkCall(call *ast.CallExpr, fn *types.Func) (*term, bool) {
	if fn.Pkg() == nil || fn.Signature().Recv() != nil || len(call.Args) > 1 {
		return nil, false
	}
	switch {
	case inLDValue(fn):
		switch fn.Name() {
		case "Null":
			return nothing, true
		case "Bool", "Int", "Float64", "String", "CopyArbitraryValue", "FromJSONMarshal":
			// The flag may be of another type than the function takes, so the literal is not offered.
			return operate("ldvalue", nil, func(args []*term) *term {
				if args[0].waiting() {
					return nil
				}
				return args[0].withoutOrigin()
			}, p.eval(call.Args[0])), true
		}
	case inSDK(fn) && sdkOf(fn).vendor == "Unleash":
		switch fn.Name() {
		case "WithFallback":
			return p.eval(call.Args[0]), true
		case "WithContext", "WithResolver", "WithVariantContext", "WithVariantResolver":
			return nothing, true
		}
	}
	return nil, false
}

// inLDValue reports whether fn is of the package of LaunchDarkly's JSON values.
func inLDValue(fn *types.Func) bool {
	return fn.Pkg() != nil && strings.HasSuffix(fn.Pkg().Path(), "/ldvalue") && strings.Contains(fn.Pkg().Path(), "/launchdarkly/")
}

// evalField is eval for the value of a field in a struct literal. An SDK takes an
// optional boolean by its address and only reads it, so there it is the boolean.
func (p *program) evalField(field *types.Var, e ast.Expr) *term {
	if !inSDK(field) || !types.Identical(field.Type(), types.NewPointer(types.Typ[types.Bool])) {
		return p.eval(e)
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.UnaryExpr:
		if v, ok := p.object(e.X).(*types.Var); ok && e.Op == token.AND && !v.IsField() && len(p.writes(v)) == 1 {
			t, _ := p.initialValue(v)
			if name, ok := ast.Unparen(e.X).(*ast.Ident); ok && isLocal(v) && len(p.references(v)) == 1 {
				return t.through(name)
			}
			p.markUsedElsewhere(t)
			return t.withoutOrigin()
		}
	case *ast.CallExpr:
		if p.returnsAddressOfArgument(e) {
			return p.eval(e.Args[0])
		}
	}
	return p.eval(e)
}

// returnsAddressOfArgument reports whether call is new(x), or a function like it.
func (p *program) returnsAddressOfArgument(call *ast.CallExpr) bool {
	info := p.info(call)
	if len(call.Args) != 1 || info.Types[call.Args[0]].IsType() {
		return false
	}
	switch callee := typeutil.Callee(info, call).(type) {
	case *types.Builtin:
		return callee.Name() == "new"
	case *types.Func:
		decl, ok := p.declaration(callee)
		if !ok || len(decl.Node().(*ast.FuncDecl).Body.List) != 1 {
			return false
		}
		all := returns(decl)
		if len(all) != 1 || len(all[0].Results) != 1 {
			return false
		}
		address, ok := all[0].Results[0].(*ast.UnaryExpr)
		return ok && address.Op == token.AND && p.object(address.X) == p.signature(decl).Params().At(0)
	}
	return false
}
