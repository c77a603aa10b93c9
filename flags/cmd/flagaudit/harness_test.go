package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
)

var (
	// packageDir is where the tests start.
	packageDir, _ = os.Getwd()
	// shopDir is the same in every test, so that the go command's cache and findOnce know
	// its code again. The tests change the working directory, and so take turns anyway.
	shopDir string
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "flagaudit")
	if err != nil {
		panic(err)
	}
	shopDir = filepath.Join(resolved(dir), "repository", "my shop")
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		os.RemoveAll(dir)
		os.Exit(code)
	}))
}

// A shop is a copy of testdata/shop, and the working directory.
type shop struct {
	*testing.T
	stdin string
	find  finder
}

// standIn returns the lines of a go.mod that take a module from a folder of test data.
func standIn(module, folder string) string {
	return fmt.Sprintf("require %[1]s v1.0.0\nreplace %[1]s => %q\n", module, filepath.Join(packageDir, "internal/callsites/testdata", folder))
}

// newShop uses a stand-in for the SDK, which loads faster than the real one.
func newShop(t *testing.T) *shop {
	s := &shop{T: t, find: findOnce}
	s.enter("go 1.24\n" + standIn("github.com/open-feature/go-sdk", "bare"))
	return s
}

// newShopWithRealSDK borrows this module's requirements, so that the SDK loads with no network.
func newShopWithRealSDK(t *testing.T) *shop {
	s := &shop{T: t, find: callsites.Find}
	_, requirements, _ := strings.Cut(s.read("../../../go.mod"), "\n")
	sums := s.read("../../../go.sum")
	s.enter(requirements)
	s.write("go.sum", sums)
	return s
}

func (s *shop) enter(requirements string) {
	s.Chdir(packageDir)
	s.must(os.RemoveAll(filepath.Dir(shopDir)))
	s.must(os.CopyFS(shopDir, os.DirFS("testdata/shop")))
	s.Chdir(shopDir)
	s.write("go.mod", "module example.com/shop\n"+requirements)
	s.Setenv("GOWORK", "off")
	s.Setenv("GOPROXY", "off")
}

func (s *shop) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *shop) read(path string) string {
	s.Helper()
	text, err := os.ReadFile(path)
	s.must(err)
	return string(text)
}

func (s *shop) write(path, text string) {
	s.Helper()
	s.must(os.WriteFile(path, []byte(text), 0o600))
}

// run runs a command line and checks its exit code, and that it says each of
// wants: on standard error if it fails, else on standard output, which it returns.
func (s *shop) run(line string, code int, wants ...string) string {
	s.Helper()
	var stdout, stderr strings.Builder
	got := run(s.Context(), s.find, strings.Fields(line), strings.NewReader(s.stdin), &stdout, &stderr)
	if got != code {
		s.Fatalf("%s: exit code %d, want %d\n%s%s", line, got, code, &stdout, &stderr)
	}
	said := stdout.String()
	if code == exitFailed {
		if said != "" {
			s.Errorf("%s failed, yet wrote %s", line, said)
		}
		said = stderr.String()
	}
	for _, want := range wants {
		if !strings.Contains(said, want) {
			s.Errorf("%s: no %q in:\n%s", line, want, said)
		}
	}
	return stdout.String()
}

func (s *shop) wantFile(path, want string) {
	s.Helper()
	if got := s.read(path); got != want {
		s.Errorf("%s is\n%s\nwant\n%s", path, got, want)
	}
}
