package exports

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
)

// Options are the user's answers to what an export leaves open.
type Options struct {
	Environment string    // --environment
	FlagSet     string    // --flag-set: a flagd flag set or resource, or a Flipt namespace
	Now         time.Time // for schedules and progressive rollouts
	// FlagsmithEnabled is --flagsmith-enabled: a boolean is the flag's switch, not
	// its value, as under the provider's WithUsingBooleanConfigValue.
	FlagsmithEnabled bool
	// Context is --context: attributes that every call has. Nil is one that no call has.
	Context map[string]any
	// ContextSent says that the service has evaluated the flags for Context.
	ContextSent bool
	// YAML says that the export was written in YAML, which some services decode by other rules.
	YAML bool
	// Warn, if set, hears of an option without effect, and of a part of the export
	// that the service does not load.
	Warn func(message string)
	// Budget is shared by the exports of one run. Nil gives this one the whole of the limits.
	Budget *document.Budget

	used map[string]bool // the options that a reader has asked for
}

// Warnf passes a message to Warn.
func (o Options) Warnf(format string, args ...any) {
	if o.Warn != nil {
		o.Warn(fmt.Sprintf(format, args...))
	}
}

// Tracked returns options that remember which of them are used, for [Options.WarnUnused].
// They are not safe for concurrent use.
func (o Options) Tracked() Options {
	o.used = map[string]bool{}
	return o
}

// Use records that an option, such as "--environment", bears on the result.
func (o Options) Use(option string) {
	if o.used != nil {
		o.used[option] = true
	}
}

// WarnUnused warns of each option that was given, and that the reader of format did not use.
func (o Options) WarnUnused(format string) {
	for _, option := range []struct {
		name, why string
		given     bool
	}{
		{"--environment", "names no environment", o.Environment != ""},
		{"--flag-set", "has no flag sets", o.FlagSet != ""},
		{"--flagsmith-enabled", "is not Flagsmith's", o.FlagsmithEnabled},
	} {
		if option.given && !o.used[option.name] {
			o.Warnf("%s has no effect, since this %s export %s", option.name, format, option.why)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Context)) {
		if !o.ContextSent && !o.used["--context "+name] {
			o.Warnf("--context %.60q has no effect, since no live rule in this %s export tests it", name, format)
		}
	}
}

// Attribute returns what --context gives for an attribute. A name with dots may
// also lead into an object.
func (o Options) Attribute(name string) (value any, given bool) {
	if value, given = o.Context[name]; given {
		o.Use("--context " + name)
		return value, true
	}
	first, path, _ := strings.Cut(name, ".")
	if value, given = o.Context[first]; !given {
		return nil, false
	}
	for step := range strings.SplitSeq(path, ".") {
		if value == nil {
			break
		}
		object, _ := value.(map[string]any)
		if value, given = object[step]; !given {
			return nil, false
		}
	}
	o.Use("--context " + first)
	return value, true
}

// ChooseEnvironment returns the one of an export's environments to read.
func (o Options) ChooseEnvironment(held []string) (string, error) {
	o.Use("--environment")
	return choose("environment", "--environment", o.Environment, held)
}

// ChooseFlagSet returns the one of an export's flag sets to read.
func (o Options) ChooseFlagSet(held []string) (string, error) {
	o.Use("--flag-set")
	return choose("flag set", "--flag-set", o.FlagSet, held)
}

func choose(kind, option, chosen string, held []string) (string, error) {
	held = slices.Compact(slices.Sorted(slices.Values(held)))
	switch {
	case len(held) == 0:
		return "", fmt.Errorf("it holds no %s: export it again, with production's", kind)
	case chosen == "" && len(held) == 1:
		return held[0], nil
	case chosen == "":
		return "", fmt.Errorf("it holds several %ss, %q: choose one with %s", kind, held, option)
	case !slices.Contains(held, chosen):
		return "", fmt.Errorf("it holds no %s %q, only %q: correct %s", kind, chosen, held, option)
	}
	return chosen, nil
}
