// Package readertest helps to test the readers of flag formats.
package readertest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

// Read decodes text and reads it in format, recognised or not. Text that does
// not decode fails the test.
func Read(t testing.TB, format exports.Format, text string, opts exports.Options) (exports.Flags, error) {
	t.Helper()
	docs, err := document.Decode([]byte(text))
	if err != nil {
		t.Fatalf("the fixture does not decode: %v", err)
	}
	opts.YAML = document.IsYAML([]byte(text))
	return format.Read(docs, opts)
}

// Sample returns a public sample file, such as "goff/config_flags.yaml", from
// shared/flag-samples beside the repository. It skips the test without that folder.
func Sample(t testing.TB, name string) string {
	t.Helper()
	return readShared(t, samples(t), name)
}

// AuditInput is [Sample] for the files in shared/audit-inputs.
func AuditInput(t testing.TB, name string) string {
	t.Helper()
	return readShared(t, shared(t, "audit-inputs"), name)
}

func readShared(t testing.TB, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, filepath.FromSlash(name)))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func samples(t testing.TB) string {
	t.Helper()
	return shared(t, "flag-samples")
}

func shared(t testing.TB, folder string) string {
	t.Helper()
	dir := filepath.Join(repository(t), "..", "shared", folder)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		t.Skipf("no samples in %s", dir)
	}
	return dir
}

func repository(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the test does not run inside the repository")
	return ""
}
