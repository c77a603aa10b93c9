package exports

import (
	"fmt"
	"slices"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
)

// A Format reads one service's exports.
type Format struct {
	// Name is what --production-format takes.
	Name string
	// Recognises reports whether doc is in this format. It goes by the fields of
	// the entries, since several formats have a top-level "flags".
	Recognises func(doc document.Document) bool
	// Read gets every document of every page, in order. With a forced format,
	// none of them may be recognised. The caller names the source in an error.
	Read func(docs []document.Document, opts Options) (Flags, error)
}

// Options are the user's answers to what an export leaves open.
type Options struct {
	Environment string    // --environment
	FlagSet     string    // --flag-set: a flagd flag set or resource, or a Flipt namespace
	Now         time.Time // for schedules and progressive rollouts
	// FlagsmithEnabled is --flagsmith-enabled: a boolean is the flag's switch, not
	// its value, as under the provider's WithUsingBooleanConfigValue.
	FlagsmithEnabled bool
}

// ChooseEnvironment returns the one of an export's environments to read.
func (o Options) ChooseEnvironment(held []string) (string, error) {
	return choose("environment", "--environment", o.Environment, held)
}

// ChooseFlagSet returns the one of an export's flag sets to read.
func (o Options) ChooseFlagSet(held []string) (string, error) {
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
