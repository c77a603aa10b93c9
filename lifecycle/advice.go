package lifecycle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/watch"
	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

// advise returns remedies for a failure of fx.New. They cannot be part of the
// error, which fx words without knowing of the declarations.
func advise(failure string, declared []*watch.Dependency) (advice []string) {
	for _, dep := range declared {
		if refused := (&deps.UnavailableError{Name: dep.Name}); strings.Contains(failure, refused.Error()+": it is connecting") {
			advice = append(advice, adviseTooEarly(dep.Spec))
		}
	}
	for _, missing := range fxcompat.MissingValues(failure) {
		if strings.Contains(missing.Function, `/readyfx/lifecycle".Serve[`) {
			advice = append(advice, fmt.Sprintf("lifecycle.Serve[%[1]s] found no %[1]s: give Serve the very type that the handler's constructor returns, and pass that constructor to fx.Provide", missing.Type))
		} else {
			advice = append(advice, adviseMissing(missing.Type, missing.Name, declared)...)
		}
	}
	return advice
}

func adviseTooEarly(spec *watch.Spec) string {
	if spec.Critical {
		return fmt.Sprintf("%v was called before the start: call it from an OnStart hook, or add deps.Eager() to its driver's declaration", spec)
	}
	return fmt.Sprintf("%v was called before the start, and may never come: use it from a goroutine (Handle.Run), or fall back on deps.ErrUnavailable", spec)
}

func adviseMissing(typ, name string, declared []*watch.Dependency) (advice []string) {
	if slices.Contains(flagValues, fxcompat.Key(typ)) && name == "" {
		return []string{typ + " comes from flags.Module: add that to fx.New"}
	}
	var offers []string
	for _, dep := range declared {
		if dep.Handle == nil || dep.Refreshed {
			continue
		}
		bare := typ == dep.Type.String()
		switch {
		case bare && dep.Provided && name == dep.GraphName():
			return []string{fmt.Sprintf("%v watches a %s that nothing provides: pass its constructor to fx.Provide, or declare it with a driver that builds it", dep.Spec, typ)}
		case bare && !dep.HasBareClient() && dep.Driver != nil && dep.Driver.Dials: // It takes no guard.
			advice = append(advice, fmt.Sprintf("%v provides no bare %s, which would stay dead once lost: ask for %s and call its Do", dep.Spec, typ, handleOf(dep.Spec)))
		case bare && !dep.HasBareClient():
			advice = append(advice, fmt.Sprintf("%v provides no bare %s: ask for %s and call its Do, add deps.Guarded(), or declare it with deps.Critical", dep.Spec, typ, handleOf(dep.Spec)))
		case (bare || typ == dep.Handle.String()) && dep.Named:
			advice = append(advice, fmt.Sprintf("%v is Named: ask for it with a `name:%q` tag", dep.Spec, dep.Name))
		case bare || typ == dep.Handle.String():
			advice = append(advice, fmt.Sprintf("%v is not Named: ask for it without a name tag, or add deps.Named()", dep.Spec))
		case !strings.HasPrefix(dep.Type.String(), "*flags."): // The handle of the flags is not for users.
			offers = append(offers, fmt.Sprintf("%v provides %s", dep.Spec, handleOf(dep.Spec)))
		}
	}
	if len(advice) > 0 || (!slices.Contains(clientTypes, typ) && !strings.HasPrefix(strings.TrimPrefix(typ, "*"), "deps.Handle[")) {
		return advice
	}
	remedy := "no dependency is declared with that type: declare one with deps.Critical or deps.Optional"
	if len(offers) > 0 {
		remedy += ", or correct the type: " + strings.Join(offers, "; ")
	}
	return []string{remedy}
}

// handleOf spells a handle as source code does, which reflect does not.
func handleOf(spec *watch.Spec) string {
	if spec.Named {
		return fmt.Sprintf("*deps.Handle[%v] with a `name:%q` tag", spec.Type, spec.Name)
	}
	return fmt.Sprintf("*deps.Handle[%v]", spec.Type)
}
