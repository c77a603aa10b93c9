package source

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
)

func TestName(t *testing.T) {
	for src, want := range map[string]string{
		"-":                                "standard input",
		"deploy/flags.json":                "deploy/flags.json",
		`C:\deploy\flags.json`:             `C:\deploy\flags.json`,
		"https://me:pw@h:8/a%20b?k=v#frag": "https://h:8/a%20b",
		" HTTPS://token@h/pkg@1/f.json\n":  "https://h/pkg@1/f.json",
		"https://me:p#w@h/flags":           "https://...",
		"https://me:p%zz@h/flags":          "https://...",
		"h/flags?token=abc":                "h/flags?token=xxxxx",
	} {
		if got := Name(src); got != want {
			t.Errorf("Name(%q) = %q, want %q", src, got, want)
		}
	}
}

func TestFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "flags.json")
	missing := load(t, Config{Source: path})
	missing.wantError(t, "file does not exist")
	if !errors.Is(missing.err, fs.ErrNotExist) {
		t.Error("the error is not fs.ErrNotExist")
	}
	load(t, Config{Source: dir}).wantError(t, "is a directory")
	load(t, Config{}).wantError(t, "--production")

	if err := os.WriteFile(path, []byte(export), 0o600); err != nil {
		t.Fatal(err)
	}
	load(t, Config{Source: path}).wantPages(t, export)
	load(t, Config{Source: filepath.Join(path, "below")}).wantError(t, "directory")

	if err := os.Truncate(path, document.MaxSize+1); err != nil {
		t.Fatal(err)
	}
	load(t, Config{Source: path}).wantError(t, "64 MiB")
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestStandardInput(t *testing.T) {
	load(t, Config{Source: "-", Stdin: strings.NewReader(export)}).wantPages(t, export)
	load(t, Config{Source: "-", Stdin: endless{}}).wantError(t, "64 MiB")
	load(t, Config{Source: "-", Stdin: iotest.ErrReader(io.ErrClosedPipe)}).wantError(t, "closed pipe")

	if _, err := Load(t.Context(), Config{Source: "-", Stdin: io.LimitReader(endless{}, document.MaxSize)}); err != nil {
		t.Errorf("at the limit: %v", err)
	}
}

func TestInterruptEndsTheWaitForStandardInput(t *testing.T) {
	r, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Load(ctx, Config{Source: "-", Stdin: r}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}

func TestRefusedBeforeAnyRequest(t *testing.T) {
	s := serve(t, flags)
	host := s.Listener.Addr().String()
	for want, cfg := range map[string]Config{
		"not a valid URL":            {Source: "http://me:hunter2#x@" + host},
		"s3 URLs are not supported":  {Source: "s3://" + host},
		"correct --timeout":          {Source: s.URL, Timeout: -1},
		"with --environment":         {Source: s.URL + "/api/v2/flags/shop"},
		"differs from --environment": {Source: s.URL + "/api/v2/flags/shop?env=test", Environment: "production"},
		"correct --context":          {Source: s.URL + ofrepPath, Context: map[string]any{"f": t.Name}},
		"FLAGAUDIT_TOKEN holds":      {Source: s.URL, Getenv: env{"FLAGAUDIT_TOKEN": secret + "\nmore"}.get},
		"entry 2 of OFREP_HEADERS":   {Source: s.URL + ofrepPath, Getenv: env{"OFREP_HEADERS": "A=b,Authorization: " + secret}.get},
	} {
		load(t, cfg).wantError(t, want)
	}
	s.wantRequests(t, 0)
}
