package lifecycle

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/internal/watch"
	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

// A declaration with Replaces, or with Eager and Provided, is a decorator of its
// client. fx would let most mistakes with one pass in silence, and build two clients.

func clientKey(spec *watch.Spec) fxcompat.Key { return fxcompat.KeyOf(spec.Type, spec.GraphName()) }

func decoratingOption(spec *watch.Spec) string {
	if spec.Replaces {
		return "deps.Replaces"
	}
	return "deps.Eager on a Provided client"
}

// isDeclaration tells the declarations' decorators, since no user can ask for the registry.
func isDeclaration(d fxcompat.Decorator) bool { return slices.Contains(d.Params, "*watch.Registry") }

// checkDecorating runs before any invoke, and so before a constructor that is to be replaced.
func checkDecorating(specs []*watch.Spec, graph *fxcompat.Graph) error {
	var errs []error
	for _, spec := range specs {
		if !spec.Decorates() || len(graph.Constructors) == 0 {
			continue
		}
		key := clientKey(spec)
		nested := func(d fxcompat.Decorator) bool { return isDeclaration(d) && !d.AtRoot }
		switch {
		case slices.ContainsFunc(graph.DecoratorsOf(key), nested):
			errs = append(errs, fmt.Errorf("%v stands in an fx.Module, where %s would not reach the other modules: pass it to fx.New, or bundle it with fx.Options", spec, decoratingOption(spec)))
		case !spec.Replaces:
		case len(graph.ProvidersOf(key)) == 0:
			errs = append(errs, fmt.Errorf("%v has nothing to replace, since no constructor provides %s: %s", spec, key, remedyForNoProvider(spec, graph)))
		case graph.TransitiveInputs(fxcompat.KeyOf(spec.Handle, spec.GraphName())).Keys[key]:
			errs = append(errs, fmt.Errorf("%v replaces %s, but its driver is built from a value that needs that very client: give deps.From the configuration alone", spec, key))
		}
	}
	return errors.Join(errs...)
}

// remedyForNoProvider does not just say to drop Replaces, which would leave the other
// module's users on a client of their own.
func remedyForNoProvider(spec *watch.Spec, graph *fxcompat.Graph) string {
	for _, constructor := range graph.Constructors {
		for _, key := range constructor.Results {
			if key.Type() == spec.Type.String() {
				return fmt.Sprintf("to replace %s, match its name with the declaration's and deps.Named, and otherwise drop deps.Replaces", key)
			}
		}
	}
	return "drop deps.Replaces, and if a module provides an interface or a wrapper instead, build that on this client with fx.Decorate"
}

// explainTaken adds the remedy to fx's errors for a second constructor of a declared
// client, and for a second decorator of it at the root.
func explainTaken(specs []*watch.Spec, failure error) error {
	if failure == nil {
		return nil
	}
	text := failure.Error()
	for _, spec := range specs {
		spelled := strings.Replace(string(clientKey(spec)), "[name="+spec.Name+"]", fmt.Sprintf("[name=%q]", spec.Name), 1)
		provides := spec.HasBareClient() && !spec.Provided && !spec.Replaces
		if provides && strings.Contains(text, "cannot provide "+spelled+" from ") && strings.Contains(text, "already provided") {
			return fmt.Errorf("%v provides %s, and so does another constructor: delete that one, or add deps.Replaces() to keep it from being called", spec, clientKey(spec))
		}
		if spec.Decorates() && strings.Contains(text, ": "+spelled+" already decorated") {
			return fmt.Errorf("%v has %s, so nothing else at the root can decorate or replace %s: in a test use drill.Stub, and otherwise move that decorator into an fx.Module",
				spec, decoratingOption(spec), clientKey(spec))
		}
	}
	return nil
}

// checkReplaced finds the replaced constructors that have run all the same. Only the
// finished graph tells, since a second result that nobody uses does no harm.
func (o *orchestrator) checkReplaced() error {
	var errs []error
	for _, dep := range o.registry.All() {
		if key := clientKey(dep.Spec); dep.Replaces && o.app.HasBuilt(key) {
			for _, constructor := range o.graph.ProvidersOf(key) {
				errs = append(errs, fmt.Errorf("%v replaces %s, but %v has built a second client, since %s", dep.Spec, key, constructor, secondResults(constructor, key)))
			}
		}
	}
	return errors.Join(errs...)
}

// adviseReplaced explains a failure of fx.New in a constructor that was to be replaced.
func (o *orchestrator) adviseReplaced(failure string) (advice []string) {
	for _, dep := range o.registry.All() {
		key := clientKey(dep.Spec)
		for _, constructor := range o.graph.ProvidersOf(key) {
			if dep.Replaces && len(constructor.Results) > 1 && strings.Contains(failure, fmt.Sprintf("%q.%s ", constructor.Package, constructor.Name)) {
				advice = append(advice, fmt.Sprintf("%v replaces %s, but %v was called, since %s", dep.Spec, key, constructor, secondResults(constructor, key)))
			}
		}
	}
	return advice
}

func secondResults(constructor *fxcompat.Constructor, client fxcompat.Key) string {
	var others []string
	for _, result := range constructor.Results {
		if result != client {
			others = append(others, result.String())
		}
	}
	return fmt.Sprintf("its other result (%s) is in use: put your own in the place of that with fx.Decorate, or watch its client with deps.Provided and drop deps.Replaces", strings.Join(others, ", "))
}
