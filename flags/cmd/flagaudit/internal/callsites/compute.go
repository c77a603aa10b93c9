package callsites

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"math"
	"slices"
	"strings"
)

// maxStringLength bounds what repeated concatenation can build.
const maxStringLength = 1 << 16

// compute is an operation on scalars. It waits for every argument, and is unknown
// if one is, or if apply returns nil.
func (p *program) compute(name string, typ types.Type, apply func([]*term) constant.Value, args ...*term) *term {
	return operate(name, typ, func(args []*term) *term {
		p.markUsedElsewhere(args...)
		if slices.ContainsFunc(args, (*term).waiting) {
			return nil
		}
		if i := slices.IndexFunc(args, func(arg *term) bool { return arg.kind == unknown }); i >= 0 {
			return args[i].typed(typ)
		}
		if !slices.ContainsFunc(args, func(arg *term) bool { return arg.kind != scalar }) {
			if value := represent(apply(args), typ); value != nil {
				return scalarOf(value, typ)
			}
		}
		return unknownBecause("it is computed at run time with %s", name).typed(typ)
	}, args...)
}

func (p *program) markUsedElsewhere(terms ...*term) {
	for _, t := range terms {
		if t.origin.literal != nil {
			p.usedElsewhere[t.origin.literal] = true
		}
	}
}

func (p *program) arithmetic(op token.Token, typ types.Type, x, y *term) *term {
	return p.compute(op.String(), typ, func(args []*term) constant.Value {
		x, y := args[0].value, args[1].value
		if x.Kind() != y.Kind() && (!isNumber(x) || !isNumber(y)) {
			return nil
		}
		switch op {
		case token.ADD, token.SUB, token.MUL, token.LAND, token.LOR:
			return constant.BinaryOp(x, op, y)
		case token.EQL, token.NEQ:
			return constant.MakeBool(constant.Compare(x, op, y))
		}
		return nil
	}, x, y)
}

func isNumber(v constant.Value) bool { return v.Kind() == constant.Int || v.Kind() == constant.Float }

// represent returns v as a variable of type typ holds it, or nil if it does not fit.
func represent(v constant.Value, typ types.Type) constant.Value {
	basic, ok := typ.Underlying().(*types.Basic)
	switch {
	case v == nil || !ok:
		return nil
	case basic.Info()&types.IsBoolean != 0 && v.Kind() == constant.Bool:
		return v
	case basic.Info()&types.IsString != 0 && v.Kind() == constant.String && len(constant.StringVal(v)) <= maxStringLength:
		return v
	case basic.Info()&types.IsFloat != 0 && isNumber(v):
		f, _ := constant.Float64Val(v)
		if basic.Kind() == types.Float32 {
			f = float64(float32(f))
		}
		if !math.IsInf(f, 0) {
			return constant.MakeFloat64(f)
		}
	case basic.Info()&types.IsInteger != 0 && isNumber(v):
		if v.Kind() == constant.Float {
			f, _ := constant.Float64Val(v)
			v = constant.ToInt(constant.MakeFloat64(math.Trunc(f)))
		}
		bits, low := uint(types.SizesFor("gc", "amd64").Sizeof(basic)*8), constant.MakeInt64(0)
		if basic.Info()&types.IsUnsigned == 0 {
			bits--
			low = constant.Shift(constant.MakeInt64(-1), token.SHL, bits)
		}
		high := constant.Shift(constant.MakeInt64(1), token.SHL, bits)
		if constant.Compare(low, token.LEQ, v) && constant.Compare(v, token.LSS, high) {
			return v
		}
	}
	return nil
}

var stringFunctions = map[string]func(string) string{
	"strings.ToLower": strings.ToLower, "strings.ToUpper": strings.ToUpper, "strings.TrimSpace": strings.TrimSpace,
}

// standardCall computes the standard library's functions that keys are built with.
func (p *program) standardCall(call *ast.CallExpr, fn *types.Func) (*term, bool) {
	if fn.Pkg() == nil || fn.Pkg().Path() != "strings" && fn.Pkg().Path() != "fmt" {
		return nil, false
	}
	name := fn.FullName()
	apply := sprintf
	if change, ok := stringFunctions[name]; ok {
		apply = func(args []*term) constant.Value {
			return constant.MakeString(change(constant.StringVal(args[0].value)))
		}
	} else if name != "fmt.Sprintf" || call.Ellipsis.IsValid() {
		return nil, false
	}
	args := make([]*term, len(call.Args))
	for i, arg := range call.Args {
		args[i] = p.eval(arg)
	}
	return p.compute(name, types.Typ[types.String], apply, args...), true
}

func sprintf(args []*term) constant.Value {
	format := constant.StringVal(args[0].value)
	var operands []any
	for _, arg := range args[1:] {
		operand := constant.Val(arg.value)
		basic, _ := arg.typ.Underlying().(*types.Basic)
		// A type with methods may format itself.
		if basic == nil || basic.Info()&types.IsFloat != 0 || types.NewMethodSet(arg.typ).Len() > 0 {
			return nil
		}
		operands = append(operands, operand)
	}
	text := fmt.Sprintf(format, operands...)
	if strings.Contains(format, "%T") || strings.Contains(text, "%!") {
		return nil
	}
	return constant.MakeString(text)
}

// opaque is an unknown value made from inputs. If they are parameters it waits for
// them, so that it is reported where the key is supplied and not in the wrapper.
func (p *program) opaque(result *term, inputs ...*term) *term {
	p.markUsedElsewhere(inputs...)
	inputs = slices.DeleteFunc(inputs, func(t *term) bool {
		return !t.waiting() || t.carried || t.typ == nil || !mayHoldKey(t.typ)
	})
	return p.after(result, inputs...)
}

// after returns a term that becomes result once no input waits for a parameter.
func (p *program) after(result *term, inputs ...*term) *term {
	return operate("opaque", result.typ, func(args []*term) *term {
		p.markUsedElsewhere(args...)
		if slices.ContainsFunc(args, (*term).waiting) {
			return nil
		}
		return result
	}, inputs...)
}

func mayHoldKey(t types.Type) bool {
	if fields, ok := t.Underlying().(*types.Struct); ok {
		return fields.NumFields() == 1 && mayHoldKey(fields.Field(0).Type())
	}
	return is[*types.Basic](t.Underlying()) || is[*types.TypeParam](types.Unalias(t))
}
