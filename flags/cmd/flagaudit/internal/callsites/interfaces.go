package callsites

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
)

// implements reports whether a call of abstract, an interface's method, may run
// method: on its own receiver, or on a type that embeds it.
func (p *program) implements(method, abstract *types.Func) bool {
	recv := method.Signature().Recv()
	if recv == nil || method.Id() != abstract.Id() || !sameShape(method.Signature(), abstract.Signature()) {
		return false
	}
	declaring := abstract.Signature().Recv().Type()
	iface := declaring.Underlying().(*types.Interface)
	satisfies := func(t types.Type) bool {
		pointer := types.NewPointer(t)
		found, _, _ := types.LookupFieldOrMethod(pointer, true, method.Pkg(), method.Name())
		if declared(found) != method {
			return false
		}
		if !isGeneric(t) && !isGeneric(declaring) {
			return types.Implements(pointer, iface) || types.Satisfies(t, iface)
		}
		for want := range iface.Methods() {
			has, _, _ := types.LookupFieldOrMethod(pointer, true, want.Pkg(), want.Name())
			if fn, ok := has.(*types.Func); !ok || !sameShape(fn.Signature(), want.Signature()) {
				return false
			}
		}
		return true
	}
	return satisfies(pointee(recv.Type())) || slices.ContainsFunc(p.embedders, func(t *types.Named) bool { return satisfies(t) })
}

func isGeneric(t types.Type) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.TypeParams().Len() > 0
}

// sameShape reports whether two signatures can be the same once their type
// parameters are filled in.
func sameShape(a, b *types.Signature) bool {
	same := func(a, b *types.Tuple) bool {
		return slices.EqualFunc(slices.Collect(a.Variables()), slices.Collect(b.Variables()), func(a, b *types.Var) bool {
			return types.Identical(a.Type(), b.Type()) || mayBeParameterized(a.Type()) || mayBeParameterized(b.Type())
		})
	}
	return a.Variadic() == b.Variadic() && same(a.Params(), b.Params()) && same(a.Results(), b.Results())
}

func mayBeParameterized(t types.Type) bool {
	switch t := types.Unalias(t).(type) {
	case *types.Basic, *types.Interface:
		return false
	case *types.Named:
		return t.TypeArgs().Len() > 0
	case interface{ Elem() types.Type }:
		return mayBeParameterized(t.Elem())
	}
	return true
}

func embeds(t types.Type) bool {
	fields, ok := t.Underlying().(*types.Struct)
	return ok && slices.ContainsFunc(slices.Collect(fields.Fields()), (*types.Var).Embedded)
}

// calledByLibrary reports whether fn implements an interface that a package
// outside the source declares and may call, as ServeHTTP does.
func (p *program) calledByLibrary(fn node) bool {
	decl, ok := fn.Node().(*ast.FuncDecl)
	if !ok || decl.Recv == nil {
		return false
	}
	method := p.object(decl.Name).(*types.Func)
	return slices.ContainsFunc(p.foreignMethods()[method.Name()], func(abstract *types.Func) bool {
		return p.implements(method, abstract)
	})
}

// foreignMethods returns, by name, the methods of the interfaces that the source
// imports from libraries other than the SDKs.
func (p *program) foreignMethods() map[string][]*types.Func {
	if p.foreign != nil {
		return p.foreign
	}
	p.foreign = map[string][]*types.Func{}
	libraries := map[*types.Package]bool{}
	for _, pkg := range p.packages {
		for _, imported := range pkg.Types.Imports() {
			if sdkAt(imported.Path()) == nil {
				libraries[imported] = true
			}
		}
	}
	for _, pkg := range p.packages {
		delete(libraries, pkg.Types)
	}
	for library := range libraries {
		scope := library.Scope()
		for _, name := range scope.Names() {
			obj := scope.Lookup(name)
			if iface, ok := obj.Type().Underlying().(*types.Interface); ok && is[*types.TypeName](obj) {
				for method := range iface.ExplicitMethods() {
					p.foreign[method.Name()] = append(p.foreign[method.Name()], method)
				}
			}
		}
	}
	return p.foreign
}

// asReceiver returns the receiver that method gets from t, an interface's value:
// impossible if t is of a type that has another such method.
func (p *program) asReceiver(t *term, method types.Object) *term {
	return operate(fmt.Sprint("receiver of ", method.Pos()), nil, func(args []*term) *term {
		t := args[0]
		if t.waiting() {
			return nil
		}
		if t.typ == nil {
			return t
		}
		found, path, _ := types.LookupFieldOrMethod(t.typ, true, method.Pkg(), method.Name())
		switch fn, ok := declared(found).(*types.Func); {
		case !ok || isAbstract(fn):
			return unknownBecause("it is read from an interface's value")
		case fn != method:
			return &term{kind: impossible, id: "!"}
		}
		return p.fieldPath(t, t.typ, path[:len(path)-1], nil)
	}, t)
}
