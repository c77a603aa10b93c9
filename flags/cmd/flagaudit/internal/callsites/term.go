package callsites

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
)

type kind int

const (
	unknown    kind = iota
	scalar          // a boolean, string or number
	null            // nil
	record          // a struct, or a pointer to one; args are its fields
	list            // args are its elements
	table           // a map; args are keys and values in turn
	function        // args are the values of the parameters that it captures
	parameter       // whatever a caller passes
	pending         // an operation on args that waits for a parameter
	impossible      // a type assertion that fails, so the code is not reached
)

// A term is what an expression evaluates to, in terms of the parameters of the
// functions around it. Terms are not changed once made.
type term struct {
	kind kind
	id   string     // the same for terms of the same value
	typ  types.Type // nil or an interface where the dynamic type is not known
	args []*term
	free []*types.Var // the parameters that it waits for

	value    constant.Value      // of a scalar
	reason   string              // why it is unknown, as a clause: "it is read from os.Getenv"
	fn       ast.Node            // of a function: nil if it is not in the source
	method   *types.Func         // of a function that has a name
	captured []*types.Var        // of a function, matching args
	redo     func([]*term) *term // makes the term again from other args

	// carried marks a value read out of a parameter rather than passed as one, and
	// input one read from a field that the source never fills, as in a request.
	carried, input bool
	origin         origin
	embeds         string // the absolute path of an unknown value that is an embedded file, or the root of an embed.FS
}

// An origin is the literal that a term is an unchanged copy of.
type origin struct {
	literal ast.Expr
	via     []*ast.Ident // the constants, variables, fields and functions that handed it on
	goType  string
}

func (t *term) open() bool { return len(t.free) > 0 }

func unknownBecause(format string, args ...any) *term {
	return &term{kind: unknown, id: "?", reason: fmt.Sprintf(format, args...)}
}

const maxSpelledID = 64

func scalarOf(value constant.Value, typ types.Type) *term {
	// A short spelling is its own id. No other kind's begins as a constant does.
	id := value.ExactString()
	if len(id) > maxSpelledID {
		id = digest(id)
	}
	return &term{kind: scalar, id: id, typ: typ, value: value}
}

func truth(b bool) *term { return scalarOf(constant.MakeBool(b), types.Typ[types.Bool]) }

func parameterOf(v *types.Var) *term {
	return &term{kind: parameter, id: fmt.Sprint("$", v.Pos()), typ: v.Type(), free: []*types.Var{v}}
}

// compound completes t, which is made of args.
func compound(t term, name string, args []*term) *term {
	t.args, t.free = args, nil
	parts := []string{name}
	for _, arg := range args {
		parts = append(parts, arg.id)
		t.carried, t.input = t.carried || arg.carried, t.input || arg.input
		for _, v := range arg.free {
			if !slices.Contains(t.free, v) {
				t.free = append(t.free, v)
			}
		}
	}
	t.id = digest(parts...)
	t.redo = func(args []*term) *term { return compound(t, name, args) }
	return &t
}

// digest returns a hash, which keeps ids short however deep terms nest.
func digest(parts ...string) string {
	text := make([]byte, 0, 128)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return string(sum[:16])
}

// operate applies an operation now or, if apply returns nil, each time that a
// parameter in args gets its value. Apply must answer once no arg is open.
func operate(name string, typ types.Type, apply func(args []*term) *term, args ...*term) *term {
	if i := slices.IndexFunc(args, func(arg *term) bool { return arg.kind == impossible }); i >= 0 {
		return args[i]
	}
	if result := apply(args); result != nil {
		return result
	}
	t := compound(term{kind: pending, typ: typ}, name, args)
	t.redo = func(args []*term) *term { return operate(name, typ, apply, args...) }
	return t
}

// waiting reports whether t depends so much on parameters that nothing can be said
// of it before the callers' arguments are known.
func (t *term) waiting() bool { return t.kind == parameter || t.kind == pending }

// A binding gives the value of a parameter, or nil to leave it open.
type binding func(*types.Var) *term

// substitute returns t with the parameters that bind knows replaced.
func substitute(t *term, bind binding) *term {
	if !t.open() {
		return t
	}
	done, bound := map[*term]*term{}, map[*types.Var]*term{}
	var visit func(*term) *term
	visit = func(t *term) *term {
		if !t.open() {
			return t
		}
		if result, ok := done[t]; ok {
			return result
		}
		result := t
		if t.kind == parameter {
			v := t.free[0]
			if _, asked := bound[v]; !asked {
				bound[v] = bind(v)
			}
			if bound[v] != nil {
				result = bound[v]
			}
		} else {
			args := make([]*term, len(t.args))
			for i, arg := range t.args {
				args[i] = visit(arg)
			}
			if !slices.Equal(args, t.args) {
				result = t.redo(args)
			}
		}
		done[t] = result
		return result
	}
	return visit(t)
}

// typed returns t as a value of type typ. An interface keeps the type inside it.
func (t *term) typed(typ types.Type) *term {
	if typ == nil || types.IsInterface(typ) {
		return t
	}
	if t.typ == typ && (t.kind == parameter || !t.open()) {
		return t
	}
	if t.waiting() {
		return operate("as "+typ.String(), typ, func(args []*term) *term {
			if args[0].waiting() {
				return nil
			}
			return args[0].typed(typ)
		}, t)
	}
	copied := *t
	copied.typ = typ
	copied.origin.goType = narrower(t.origin.goType, goTypeName(typ))
	if t.redo != nil {
		copied.redo = func(args []*term) *term { return t.redo(args).typed(typ) }
	}
	return &copied
}

// through notes that t was handed on by name.
func (t *term) through(name *ast.Ident) *term {
	if t.origin.literal == nil {
		return t
	}
	copied := *t
	copied.origin.via = append(slices.Clip(t.origin.via), name)
	return &copied
}

// withoutOrigin returns t without its literal, so that the literal is not offered
// for rewriting. It is for a value whose other readers are not counted.
func (t *term) withoutOrigin() *term {
	copied := *t
	copied.origin = origin{}
	return &copied
}
