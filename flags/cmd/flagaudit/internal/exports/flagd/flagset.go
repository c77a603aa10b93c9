package flagd

import (
	"fmt"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

// unnamedSet is what the user calls the flags that have no flagSetId.
const unnamedSet = "default"

// chooseFlagSet returns the flags of one flag set or resource. Resources that
// share no key need no choice, since flagd serves its sources together.
func chooseFlagSet(all []flag, opts exports.Options) ([]flag, error) {
	if len(all) == 0 {
		return nil, nil
	}
	flags := all
	if opts.FlagSet != "" {
		opts.Use("--flag-set")
		flags = keep(all, func(f flag) bool { return f.Metadata.FlagSetID == opts.FlagSet })
		if len(flags) == 0 {
			flags = keep(all, func(f flag) bool { return f.resource.isCalled(opts.FlagSet) })
		}
		if len(flags) == 0 {
			_, err := opts.ChooseFlagSet(append(flagSets(all), resources(all)...))
			return nil, err
		}
	}
	if _, err := (exports.Options{}).ChooseFlagSet(flagSets(flags)); err != nil {
		return nil, err
	}
	holders := make(map[string]resource, len(flags))
	for _, f := range flags {
		other, taken := holders[f.Key]
		switch {
		case !taken:
			holders[f.Key] = f.resource
		case other == f.resource:
			return nil, f.resource.blame(fmt.Errorf("flag %.200q appears twice in one flag set: keep one", f.Key))
		default:
			return nil, fmt.Errorf("flag %.200q is in both %.200q and %.200q: choose one with --flag-set", f.Key, other, f.resource)
		}
	}
	return flags, nil
}

func keep(all []flag, wanted func(flag) bool) []flag {
	return slices.DeleteFunc(slices.Clone(all), func(f flag) bool { return !wanted(f) })
}

func flagSets(flags []flag) (names []string) {
	for _, f := range flags {
		names = append(names, f.Metadata.FlagSetID)
	}
	return names
}

func resources(flags []flag) (names []string) {
	for _, f := range flags {
		if name := f.resource.String(); name != "" {
			names = append(names, name)
		}
	}
	return names
}
