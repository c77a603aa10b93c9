package readertest

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// Describe returns "one V", "varies V", "caller" or "unknown", with V as JSON.
func Describe(outcome exports.Outcome) string {
	switch {
	case outcome.Unknown != "":
		return "unknown"
	case outcome.Serves == exports.ServesCaller:
		return string(outcome.Serves)
	}
	return string(outcome.Serves) + " " + flagvalue.Text(outcome.Value)
}

// Summary describes every flag in the order of the keys: "a: one true; b: caller".
func Summary(flags exports.Flags) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(flags)) {
		parts = append(parts, key+": "+Describe(flags[key].Outcome))
	}
	return strings.Join(parts, "; ")
}

// DescribeTypes lists what each type of call gets, leaving out mismatches.
func DescribeTypes(flag exports.Flag) string {
	var parts []string
	for _, as := range []flagvalue.Type{flagvalue.Boolean, flagvalue.String, flagvalue.Int, flagvalue.Float, flagvalue.Object} {
		if outcome, fits := flag.For(as); fits {
			parts = append(parts, string(as)+": "+Describe(outcome))
		}
	}
	return strings.Join(parts, "; ")
}

// WantOutcomes checks that flags has exactly the keys of want, as [Describe] words them.
func WantOutcomes(t testing.TB, flags exports.Flags, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for key, flag := range flags {
		got[key] = Describe(flag.Outcome)
	}
	if !maps.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
