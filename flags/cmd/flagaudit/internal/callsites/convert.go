package callsites

import (
	"go/constant"
	"go/types"
)

func convert(t *term, typ types.Type) *term {
	if types.IsInterface(typ) && !is[*types.TypeParam](types.Unalias(typ)) {
		return t
	}
	return operate("to "+typ.String(), typ, func(args []*term) *term {
		t := args[0]
		switch {
		case t.waiting():
			return nil
		case t.kind != scalar || types.IsInterface(typ) && t.value.Kind() == constant.String:
			return t.typed(typ)
		}
		value := represent(t.value, typ)
		if value == nil {
			return unknownBecause("it is converted to %s at run time", typeName(typ)).typed(typ)
		}
		converted := scalarOf(value, typ)
		converted.origin = t.origin
		converted.origin.goType = narrower(t.origin.goType, goTypeName(typ))
		return converted
	}, t)
}

// hasType tells whether t holds a value of type typ, if that is certain.
func hasType(t *term, typ types.Type) (has, certain bool) {
	switch {
	case t.kind == null && (isNil(t.typ) || types.IsInterface(t.typ)):
		return isNil(typ), true
	case t.typ == nil || types.IsInterface(t.typ) || is[*types.TypeParam](types.Unalias(typ)):
		return false, false
	case types.IsInterface(typ):
		return types.AssignableTo(t.typ, typ), true
	}
	return types.Identical(t.typ, typ), true
}

func isNil(t types.Type) bool { return t == types.Typ[types.UntypedNil] }

func assertion(t *term, typ types.Type) *term {
	return operate("assert "+typ.String(), typ, func(args []*term) *term {
		t := args[0]
		switch has, certain := hasType(t, typ); {
		case certain && !has:
			return &term{kind: impossible, id: "!"}
		case t.waiting() && !certain:
			return nil
		}
		return t.typed(typ)
	}, t)
}

// assertionOrZero is v, _ := t.(typ), which goes on when the assertion fails.
func assertionOrZero(t *term, typ types.Type) *term {
	return operate("assert or zero "+typ.String(), typ, func(args []*term) *term {
		switch asserted := assertion(args[0], typ); {
		case asserted.kind == impossible:
			return zero(typ)
		case !args[0].waiting():
			return asserted
		}
		return nil
	}, t)
}
