package callsites

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
)

// rangeVariable returns v, which loop declares. Over a literal it is left open
// like a parameter, to be bound to each element in turn.
func (p *program) rangeVariable(v *types.Var, loop *ast.RangeStmt) *term {
	over := p.eval(loop.X)
	if over.kind == list || over.kind == table {
		return parameterOf(v)
	}
	dynamic := unknownBecause("%s ranges over %s", v.Name(), short(loop.X)).typed(v.Type())
	if over.kind == parameter && mayHoldKey(v.Type()) {
		return p.after(dynamic, over)
	}
	return dynamic
}

// loopOf returns the range statement that declares v, or nil.
func (p *program) loopOf(v *types.Var) *ast.RangeStmt {
	loop, _ := p.nameOf(v).Parent().Node().(*ast.RangeStmt)
	return loop
}

// iterations returns what the variables of a loop over a literal hold in each turn.
func (p *program) iterations(loop *ast.RangeStmt) (turns []binding) {
	add := func(key, value *term) {
		turns = append(turns, func(v *types.Var) *term {
			switch p.nameOf(v).Node() {
			case loop.Key:
				return key.withoutOrigin()
			case loop.Value:
				return value.withoutOrigin()
			}
			return nil
		})
	}
	over := p.eval(loop.X)
	if over.kind == table {
		for pair := range slices.Chunk(over.args, 2) {
			add(pair[0], pair[1])
		}
		return turns
	}
	for i, element := range over.args {
		add(scalarOf(constant.MakeInt64(int64(i)), types.Typ[types.Int]), element)
	}
	return turns
}
