package callsites_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/internal/long"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// offline keeps the go command from the network, and from this repository's workspace.
var offline = []string{"GOPROXY=off", "GOWORK=off"}

func search(ctx context.Context, cfg callsites.Config) ([]callsites.Site, error) {
	cfg.Env = slices.Concat(offline, cfg.Env)
	sites, _, err := callsites.Find(ctx, cfg)
	return sites, err
}

func find(t testing.TB, cfg callsites.Config) []callsites.Site {
	t.Helper()
	sites, err := search(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	return sites
}

// header is six lines long.
const header = `package p

import "github.com/open-feature/go-sdk/openfeature"
var ctx openfeature.Context
var ec openfeature.EvaluationContext
var c = openfeature.NewClient("")
`

// module writes a module that uses the stand-in for the SDK which loads fastest.
func module(t testing.TB, files map[string]string) string {
	t.Helper()
	return moduleUsing(t, "testdata/bare", files)
}

func moduleUsing(t testing.TB, standIn string, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	sdk, err := filepath.Abs(standIn)
	if err != nil {
		t.Fatal(err)
	}
	files["go.mod"] += fmt.Sprintf("module example.com/p\ngo 1.24\nrequire %[1]s v1.0.0\nreplace %[1]s => %q\n", "github.com/open-feature/go-sdk", sdk)
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestShapes(t *testing.T) {
	t.Parallel()
	const dir = "testdata/shapes"
	check(t, dir, find(t, callsites.Config{Dir: dir, Tags: []string{"other", "premium"}}))
}

func TestVendorsSDKs(t *testing.T) {
	t.Parallel()
	const dir = "testdata/vendors/app"
	sites := find(t, callsites.Config{Dir: dir})
	check(t, dir, sites)
	for _, site := range sites {
		if want := strings.TrimSuffix(filepath.Base(site.File), ".go"); strings.ToLower(strings.ReplaceAll(site.Vendor, " ", "")) != want {
			t.Errorf("%s:%d has the vendor %q", site.File, site.Line, site.Vendor)
		}
	}
}

func TestFlagsmithsDefaultHandlerLeavesTheDefaultUnknown(t *testing.T) {
	t.Parallel()
	const dir = "testdata/vendors/handler"
	check(t, dir, find(t, callsites.Config{Dir: dir}))
}

func TestFileBehindAnotherTagIsLeftOut(t *testing.T) {
	t.Parallel()
	dir := module(t, map[string]string{
		"p.go":       header + `var _ = c.Int(ctx, "k", 1, ec) // want k int 1`,
		"premium.go": "//go:build premium\n\npackage p\nvar _ = c.Int(ctx, `premium`, 1, ec)",
	})
	check(t, dir, find(t, callsites.Config{Dir: dir}))
}

func TestEveryMethodOfTheRealSDK(t *testing.T) {
	long.Test(t)
	t.Parallel()
	cfg := callsites.Config{Patterns: []string{"./testdata/methods", "../../../.."}, Env: []string{"GOPROXY=" + os.Getenv("GOPROXY")}}
	check(t, "testdata/methods", find(t, cfg))
}

func TestWorkspace(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ dir, pattern, covers string }{
		{".", "", "."},
		{".", "./...", "."},
		{".", "./app/...", "app"},
		{"app", "", "app"},
		{"app", "./shop", "app/shop"},
		{"lib", "example.com/app/shop/...", "app/shop"},
	} {
		t.Run(c.dir+" "+c.pattern, func(t *testing.T) {
			t.Parallel()
			const root = "testdata/workspace"
			cfg := callsites.Config{Dir: filepath.Join(root, c.dir), Patterns: strings.Fields(c.pattern), Env: []string{"GOWORK="}}
			check(t, filepath.Join(root, c.covers), find(t, cfg))
		})
	}
}

func TestWrapperInADependency(t *testing.T) {
	t.Parallel()
	dir := module(t, map[string]string{
		"go.mod":     "require example.com/lib v1.0.0\nreplace example.com/lib => ./lib\n",
		"lib/go.mod": "module example.com/lib\ngo 1.24\n",
		"lib/lib.go": header + `func On(key string) bool { return c.Boolean(ctx, key, true, ec) }`,
		"p.go":       "package p\nimport lib \"example.com/lib\"\nvar _ = lib.On(\"k\") // want k boolean true = none\n",
	})
	check(t, dir, find(t, callsites.Config{Dir: dir}))
}

func TestBrokenPackageThatIsNotNeededIsLeftAlone(t *testing.T) {
	t.Parallel()
	dir := module(t, map[string]string{
		"p.go":        header + `var _ = c.Int(ctx, "k", 1, ec) // want k int 1`,
		"broken/p.go": header + `var _ = c.Int(ctx, missing)`,
	})
	check(t, dir, find(t, callsites.Config{Dir: dir, Patterns: []string{"."}}))
}

func TestBrokenPackageThatMayImplementAWrapperIsAnError(t *testing.T) {
	t.Parallel()
	dir := module(t, map[string]string{
		"p.go":        "package p\nfunc f(flags interface{ On(string) }) { flags.On(`k`) }",
		"broken/p.go": header + "type T int\nfunc (T) On(key string) { c.Int(ctx, key, missing, ec) }",
	})
	_, err := search(t.Context(), callsites.Config{Dir: dir, Patterns: []string{"."}})
	if err == nil || !strings.Contains(err.Error(), "undefined: missing") {
		t.Errorf("got %v", err)
	}
}

func TestFileWithBOMAndCRLFAndWideCharacters(t *testing.T) {
	t.Parallel()
	text := "\ufeff" + header + "//line other.go:90\n//flagaudit:ignore why\nvar _, _ = \"é😀\", c.String(ctx, \"k\", `a\nb`, ec)\n"
	dir := module(t, map[string]string{"p.go": strings.ReplaceAll(text, "\n", "\r\n")})
	sites := find(t, callsites.Config{Dir: dir})
	if len(sites) != 1 {
		t.Fatalf("got %v", sites)
	}
	s := sites[0]
	if s.File != filepath.Join(dir, "p.go") || s.Line != 9 || s.Column != 19 || s.Ignored != "why" || s.Default != "a\nb" {
		t.Errorf("got %+v", s)
	}
	if got := literal(t, s.Literal); got != "string `a\r\nb`" {
		t.Errorf("got the literal %q", got)
	}
}

func TestWrappersThatMultiplyEnd(t *testing.T) {
	t.Parallel()
	code := header + `func same0(k string) { c.Int(ctx, k, 1, ec) }; func grow0(k string) { c.Int(ctx, k, 1, ec) }`
	for i := range 30 {
		code += fmt.Sprintf("\nfunc same%[1]d(k string) { same%[2]d(k); same%[2]d(k) }", i+1, i)
	}
	for i := range 11 {
		code += fmt.Sprintf("\nfunc grow%[1]d(k string) { grow%[2]d(k+`a`); grow%[2]d(k+`b`) }", i+1, i)
	}
	sites := find(t, callsites.Config{Dir: module(t, map[string]string{"p.go": code + "\nfunc f() { same30(`same`); grow11(`grow`) }"})})
	same := slices.IndexFunc(sites, func(s callsites.Site) bool { return s.Key == "same" })
	tooMany := slices.IndexFunc(sites, func(s callsites.Site) bool { return strings.Contains(s.Unresolved, "more than 500") })
	if same < 0 || tooMany < 0 {
		t.Errorf("among %d sites, the plain key is at %d and the refusal at %d", len(sites), same, tooMany)
	}
}

func TestErrors(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ code, pattern, want string }{
		"type error":   {code: `var _ = missing`, want: "p.go:7:9: undefined: missing"},
		"syntax error": {code: `func (`, want: "p.go:7"},
		"many errors":  {code: strings.Repeat("var _ int = ``\n", 8), want: "and 3 more"},
		"no package":   {pattern: "./empty/...", want: "./empty/... matches no Go package"},
		"no folder":    {pattern: "./gone", want: "gone"},
		"a file":       {pattern: "p.go", want: "p.go is a file"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := module(t, map[string]string{"p.go": header + c.code, "empty/notes.txt": ""})
			_, err := search(t.Context(), callsites.Config{Dir: dir, Patterns: strings.Fields(c.pattern)})
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %s", err, c.want)
			}
		})
	}
}

func TestMalformedDirectives(t *testing.T) {
	t.Parallel()
	code := "//flagaudit:ignore \n//flagaudit:keys\n//flagaudit:keys a b\n//flagaudit:skip it\n// flagaudit:ignore it"
	_, err := search(t.Context(), callsites.Config{Dir: module(t, map[string]string{"p.go": header + code})})
	for _, want := range []string{
		"p.go:7: //flagaudit:ignore needs a reason",
		"p.go:8: //flagaudit:keys needs keys",
		"p.go:9: //flagaudit:keys needs keys",
		`p.go:10: unknown directive "//flagaudit:skip"`,
		"p.go:11: a directive begins",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestMissingImport(t *testing.T) {
	t.Parallel()
	dir := module(t, map[string]string{"p.go": "package p\nimport _ `example.com/gone`"})
	if _, err := search(t.Context(), callsites.Config{Dir: dir}); err == nil || !strings.Contains(err.Error(), "p.go:2") {
		t.Errorf("got %v", err)
	}
}

func TestOutsideAModule(t *testing.T) {
	t.Parallel()
	if _, err := search(t.Context(), callsites.Config{Dir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "go.mod") {
		t.Errorf("got %v", err)
	}
}

func TestNoSitesIsNoError(t *testing.T) {
	t.Parallel()
	var steps []string
	cfg := callsites.Config{Dir: module(t, map[string]string{"p.go": "package p"}), Progress: func(step string) { steps = append(steps, step) }}
	if sites := find(t, cfg); len(sites) != 0 || len(steps) == 0 {
		t.Errorf("got the sites %v after the steps %q", sites, steps)
	}
}

func TestCancel(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cfg := callsites.Config{Dir: module(t, map[string]string{"p.go": header}), Progress: func(string) { cancel() }}
	if _, err := search(ctx, cfg); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
