package formats_test

import (
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
)

// The services' own evaluators and sources gave these results.
func TestInputsCheckedAgainstTheServices(t *testing.T) {
	for name, want := range map[string]string{
		"featureflag-yaml11.yaml":         "f: one true",
		"flagd-always-true.json":          "has-key: one true; own-key: one true; quoted-time: one true",
		"flagd-bare-condition.json":       "f: unknown",
		"flagd-date-variant.yaml":         `api-version: one "2024-06-20T00:00:00Z"`,
		"flagd-nested-ref.json":           "f: caller",
		"flagd-rules.json":                `bad-op: one true; env-gate: unknown; plurality: varies "a"; region-gate: unknown; semver-gate: unknown; two-names: varies true`,
		"flagd-second-document.yaml":      "a: one true",
		"flagsmith-none-of-subrules.json": "f: unknown",
		"flipt-partial-rollout.yaml":      "checkout: unknown",
		"flipt-rank.yaml":                 "f: unknown",
		"goff-configmap.yaml":             "new-checkout: one true",
		"goff-configuration-answer.json":  "f: one true",
		"goff-disable-yes.yaml":           "a: caller",
		"goff-env.yaml":                   "env-gate: unknown",
		"goff-field-case.yaml":            "f: one true",
		"goff-typo.yaml":                  "new-checkout: caller",
		"ld-rollout-other-kind.json":      "f: unknown",
		"ofrep-context-error.json":        "f: unknown",
		"ofrep-flagd-rollout.json":        "new-checkout: unknown",
		"unleash-app-name.json":           "f: unknown; g: unknown",
	} {
		if got, _, err := read("", readertest.AuditInput(t, name)); err != nil || got != want {
			t.Errorf("%s: got %s, %v, want %s", name, got, err, want)
		}
	}
}
