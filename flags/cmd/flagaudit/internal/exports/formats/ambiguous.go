package formats

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/unleash"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

const orForcePlain = "; if it does map flag keys to values, pass --production-format plain"

var (
	// collections are the fields in which services keep their flags. envelope lists
	// the other top-level fields of their exports.
	collections = strings.Fields(`flags flagValues features feature_states items toggles results data state flagSpec spec`)
	envelope    = strings.Fields(`
		$evaluators _links api_key count environments featureEnvironments featureStrategies id identity_overrides
		meta metadata name namespace next previous project projects query segments strategies totalCount traits version`)

	// signatures are sets of fields that show a flag's definition, not its value.
	signatures = [][]string{
		{"defaultVariant"}, {"state", "variants"}, {"targeting", "variants"},
		{"defaultRule"}, {"variations"}, {"offVariation"}, {"fallthrough", "on"}, {"value", "variation"},
		{"enabled", "strategies"}, {"feature_state_value"}, {"key", "rollouts"}, {"key", "value", "reason"},
	}
)

// rejectAmbiguous returns an error if documents that no service's reader recognises
// may be something other than a plain object of values. Without it, almost any
// damaged export would be read as one.
func rejectAmbiguous(pages [][]byte, docs []document.Document) error {
	for _, doc := range docs {
		if unleash.IsEdgeBootstrap(doc) {
			return errors.New("it may be Unleash Edge's short bootstrap file: if so, pass --production-format unleash" + orForcePlain)
		}
		var value flagvalue.Value
		if err := document.Into(doc, &value); err != nil {
			return err
		}
		if err := rejectAmbiguousObject(value); err != nil {
			return err
		}
	}
	// "Error: try later" is a YAML mapping, and so is the first half of a YAML file.
	if slices.ContainsFunc(pages, func(page []byte) bool { return !document.IsJSONObject(page) }) {
		return fmt.Errorf("%w%s", errUnknown(), orForcePlain)
	}
	return nil
}

func errUnknown() error {
	return fmt.Errorf("it is in none of the formats %s: export the flags again", strings.Join(Names(), ", "))
}

func rejectAmbiguousObject(value flagvalue.Value) error {
	top, isObject := value.(map[string]any)
	switch {
	case isEmpty(value):
		return errNoFlags
	case !isObject:
		return errUnknown()
	case top["apiVersion"] != nil && top["kind"] != nil:
		return errors.New("it holds Kubernetes objects, but no FeatureFlag and no ConfigMap with flagd's or GO Feature Flag's flags: pass the flag file itself")
	}
	const damaged = "it looks like a flag service's export, but a damaged or unknown one: export the flags again, or name the format with --production-format to see what is wrong"
	switch wraps, empty := isEnvelope(top); {
	case empty:
		return errNoFlags
	case wraps, top["$schema"] != nil, holdsDefinition(top, 4):
		return errors.New(damaged + orForcePlain)
	}
	return nil
}

func isEmpty(value flagvalue.Value) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil
}

// isEnvelope reports whether top has only the fields that wrap a service's
// flags, and whether the flags' place is there, but empty.
func isEnvelope(top map[string]any) (wraps, empty bool) {
	var vacant, filled bool
	for name, value := range top {
		_, isSwitch := value.(bool)
		isCollection := slices.Contains(collections, name)
		if isSwitch || !isCollection && name != "$schema" && !slices.Contains(envelope, name) {
			return false, false
		}
		if isCollection {
			vacant, filled = vacant || isEmpty(value), filled || !isEmpty(value)
		}
	}
	return true, vacant && !filled
}

func holdsDefinition(value flagvalue.Value, depth int) bool {
	inner, _ := value.([]any)
	if object, ok := value.(map[string]any); ok {
		if slices.ContainsFunc(signatures, func(names []string) bool { return hasAll(object, names) }) {
			return true
		}
		inner = slices.Collect(maps.Values(object))
	}
	return depth > 0 && slices.ContainsFunc(inner, func(v any) bool { return holdsDefinition(v, depth-1) })
}

func hasAll(object map[string]any, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		_, ok := object[name]
		return !ok
	})
}
