//go:build unix

package rewrite_test

import (
	"errors"
	"os"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/rewrite"
)

func TestFileThroughALink(t *testing.T) {
	t.Chdir(t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.Mkdir("sub", 0o755))
	must(os.Symlink("../real", "sub/link"))
	must(rewrite.File("sub/link", nil, []byte("one")))
	must(os.Chmod("real", 0o640))
	must(rewrite.File("sub/link", []byte("one"), []byte("two")))
	for _, stale := range [][]byte{nil, []byte("one")} {
		if err := rewrite.File("sub/link", stale, []byte("three")); !errors.Is(err, rewrite.ErrChanged) {
			t.Errorf("over a changed file: %v", err)
		}
	}

	text, err := os.ReadFile("real")
	must(err)
	info, err := os.Stat("real")
	must(err)
	entries, err := os.ReadDir(".")
	must(err)
	if string(text) != "two" || info.Mode() != 0o640 || len(entries) != 2 {
		t.Errorf("got %q with the mode %v, among %v", text, info.Mode(), entries)
	}
}
