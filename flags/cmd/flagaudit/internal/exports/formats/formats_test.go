package formats_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/formats"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
)

func read(forced string, texts ...string) (summary, format string, err error) {
	var pages [][]byte
	for _, text := range texts {
		pages = append(pages, []byte(text))
	}
	flags, format, err := formats.Read(pages, forced, exports.Options{})
	return readertest.Summary(flags), format, err
}

func wantRefusal(t *testing.T, want, forced string, texts ...string) {
	t.Helper()
	got, format, err := read(forced, texts...)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("%.200q, forced to %q: got %s %q, %v, want %q and no value", texts, forced, format, got, err, want)
	}
}

func TestEveryFormat(t *testing.T) {
	var seen []string
	for _, f := range fixtures {
		seen = append(seen, f.format)
		for _, forced := range []string{"", strings.ToUpper(f.format)} {
			got, format, err := read(forced, f.with(2))
			if err != nil || format != f.format || got != "f0: one true; f1: one true" {
				t.Errorf("%s, forced to %q: got %s %q, %v", f.name(), forced, format, got, err)
			}
		}
		wantRefusal(t, "", "", f.with(0))
		for _, other := range formats.Names() {
			if other != f.format && other != "plain" {
				wantRefusal(t, other, other, f.with(2))
			}
		}
	}
	if seen = slices.Compact(seen); !slices.Equal(seen, formats.Names()) {
		t.Errorf("the formats are %q, want %q", formats.Names(), seen)
	}
}

func TestACutFileIsNeverPlain(t *testing.T) {
	for _, f := range fixtures {
		text := f.with(2)
		for end := range len(text) {
			if got, format, err := read("", text[:end]); err == nil && (format != f.format || f.syntax == "json") {
				t.Errorf("%q reads as %s %q", text[:end], format, got)
			}
		}
	}
}

func TestErrorBodies(t *testing.T) {
	for _, body := range []string{
		`{"message": "Unauthorized", "code": "unauthorized"}`,
		`{"code": "rate_limited", "message": "Slow down, s3cret"}`,
		`{"detail": "Invalid token s3cret"}`,
		`{"detail": "Authentication credentials were not provided."}`,
		`{"errorCode": "GENERAL", "errorDetails": "s3cret"}`,
		`{"code": 16, "message": "request was not authenticated", "details": []}`,
		`{"id": "1", "name": "AuthenticationRequired", "message": "You must log in.", "details": [{"message": "x"}]}`,
		`{"type": "about:blank", "title": "Gone", "status": 410}`,
		`{"success": false, "error": {"code": "forbidden"}}`,
		"error: access denied",
	} {
		for _, forced := range append(formats.Names(), "") {
			wantRefusal(t, "is an error response", forced, body)
		}
		wantRefusal(t, "page 2: it is an error response", "", fixtures[0].with(1), body)
	}
}

func TestWhatIsNotProduction(t *testing.T) {
	for text, want := range map[string]string{
		`{"flags": {"a": {"flagType": "boolean", "defaultValue": true}}}`:                    "CLI manifest",
		`{"$schema": "https://example.com/flag-manifest.json", "flags": {}}`:                 "CLI manifest",
		`{"version": 1, "flags": {"a": {"value": true, "static": true, "reason": "legal"}}}`: "pin file",
	} {
		for _, forced := range []string{"", "plain", "flagd"} {
			wantRefusal(t, want, forced, text)
		}
	}
	for _, text := range []string{`{}`, `[]`, `{"flags": {}}`, `{"flags": null}`, `{"flags": [], "metadata": {"a": 1}}`, "version: '1.2'\nflags:"} {
		wantRefusal(t, "no flags", "", text)
	}
	wantRefusal(t, "no flags", "plain", `{}`)
	wantRefusal(t, "none of the formats", "", `[1]`)
	wantRefusal(t, "Kubernetes objects", "", "apiVersion: v1\nkind: Secret\ndata: {a: s3cret}")
	wantRefusal(t, "mixes the formats flagd and ofrep", "", fixtures[0].with(1), fixtures[2].with(1))
	wantRefusal(t, `no format "split": choose one of flagd, ofrep`, "split", `{"a": true}`)
}

func TestForcingPlainAcceptsAnAmbiguousFile(t *testing.T) {
	for _, text := range []string{
		`{"message": "Welcome"}`,
		`{"errorDetails": "s3cret"}`,
		`{"error": "invalid_token", "tenant": "s3cret"}`,
		`{"flags": {"a": true}}`,
		`{"version": 2, "features": [{"name": "a"}]}`,
		`{"flgas": {"a": {"state": "ENABLED", "variants": {"on": true}}}}`,
		`{"a": {"variations": {"on": true}}}`,
		`{"a": {"value": true, "variation": 0, "version": 3}}`,
		`{"key": "a", "value": true, "reason": "STATIC", "variant": "on"}`,
		"upstream connect error: reset",
		"a: true",
	} {
		wantRefusal(t, "--production-format plain", "", text)
		if _, _, err := read("plain", text); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestPlainFlagsWithTellingNames(t *testing.T) {
	for _, text := range []string{
		`{"message": "Welcome", "new-checkout": true}`,
		`{"message": "Invalid card", "retries": 3}`,
		`{"error-message": "Access denied", "retries": 3}`,
		`{"message": true}`,
		`{"code": 404, "detail": "full", "dark": true, "retries": 3}`,
		`{"flags": ["de", "fr"], "dark": true}`,
		`{"flags": {"de": true}, "dark": true}`,
		`{"flags": [], "version": 3, "dark": true}`,
		`{"flags": true, "features": false}`,
		`{"features": ["a"], "retries": 20}`,
		`{"features": [], "dark": true}`,
		`{"kind": "small", "limits": {"enabled": true, "variants": 2}}`,
	} {
		if _, format, err := read("", text); err != nil || format != "plain" {
			t.Errorf("%s: got %q, %v", text, format, err)
		}
	}
}

func TestSamples(t *testing.T) {
	for _, name := range strings.Fields(`
		flagd/otel-demo.flagd.json flagd/with-array-flags.json flagd/no-default-variant.json
		flagd-kubernetes/otel-demo-configmap.yaml flagd-kubernetes/playground-end-to-end.yaml
		ofrep/goff-bulk.json ofrep/bulk-one-parse-error.json goff/config_flags.yaml goff/flag-config.json goff/flag-config.toml
		launchdarkly/all-properties.yml launchdarkly/value-only.json launchdarkly/targets-without-fallthrough.json
		unleash/01-simple-examples.json unleash-export/batch-export.json flagsmith/flags.json flagsmith/environment-document.json
		flipt/playground.yml flipt/labs-v1.0-features.yml`) {
		want, _, _ := strings.Cut(path.Dir(name), "-")
		if _, format, err := read("", readertest.Sample(t, name)); err != nil || format != want {
			t.Errorf("%s: got %q, %v", name, format, err)
		}
	}
	wantRefusal(t, "error response", "", readertest.Sample(t, "ofrep/error-invalid-context.json"))
	for _, name := range []string{"sample_manifest", "source_manifest", "min-flag-manifest", "invalid-missing-flag-type"} {
		wantRefusal(t, "CLI manifest", "plain", readertest.Sample(t, "openfeature-manifest/"+name+".json"))
	}
}
