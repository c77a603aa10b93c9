package repotest

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/readyfx/readyfx/"

const (
	fx          = "go.uber.org/fx"
	gobreaker   = "github.com/sony/gobreaker/v2"
	backoff     = "github.com/cenkalti/backoff/v5"
	openFeature = "github.com/open-feature/go-sdk"
	// These two decode the pin file.
	xText    = "golang.org/x/text"
	jsontext = "github.com/go-json-experiment/json/jsontext"
)

// A layer is what a core package may import besides the standard library. The
// internal packages that it reaches are held to the same.
type layer struct {
	below     []string // core packages
	libraries []string // import paths, each with the packages under it
}

var core = map[string]layer{
	"breaker":   {nil, []string{gobreaker}},
	"deps":      {[]string{"breaker"}, []string{fx, gobreaker, backoff}},
	"lifecycle": {[]string{"breaker", "deps"}, []string{fx, gobreaker, backoff}},
	"flags":     {[]string{"breaker", "deps"}, []string{fx, gobreaker, backoff, openFeature, xText, jsontext}},
}

func TestCoreImports(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(core)) {
		t.Run(name, func(t *testing.T) { wantNoFaults(t, importFaults(t, repo, name)) })
	}
}

func TestImportFaultsAreFound(t *testing.T) {
	tree := files(map[string]string{
		"deps/a.go":         `package deps; import ("net/http"; "go.uber.org/fx/fxevent"; "` + module + `breaker"; "` + module + `internal/x")`,
		"deps/a_test.go":    `package deps; import "go.uber.org/goleak"`,
		"deps/b_windows.go": `package deps; import ("go.uber.org/fxtra"; "` + module + `deps/redisdep")`,
		"internal/x/x.go":   `package x; import ("` + openFeature + `/openfeature"; "` + module + `lifecycle")`,
	})
	wantFaults(t, importFaults(t, tree, "deps"),
		"deps/b_windows.go: deps must not depend on go.uber.org/fxtra",
		"deps/b_windows.go: deps must not depend on "+module+"deps/redisdep",
		"internal/x/x.go: deps must not depend on "+openFeature+"/openfeature",
		"internal/x/x.go: deps must not depend on "+module+"lifecycle",
	)
}

// importFaults reads the files itself, so that no build constraint hides one.
func importFaults(t *testing.T, tree fs.FS, name string) (faults []string) {
	t.Helper()
	reached := []string{name}
	for i := 0; i < len(reached); i++ {
		for _, file := range sources(t, tree, reached[i]) {
			for _, path := range imports(t, tree, file) {
				dir, ours := strings.CutPrefix(path, module)
				switch {
				case ours && slices.Contains(strings.Split(dir, "/"), "internal"):
					if !slices.Contains(reached, dir) {
						reached = append(reached, dir)
					}
				case !core[name].allows(path):
					faults = append(faults, fmt.Sprintf("%s: %s must not depend on %s", file, name, path))
				}
			}
		}
	}
	return faults
}

func (l layer) allows(path string) bool {
	if dir, ours := strings.CutPrefix(path, module); ours {
		return slices.Contains(l.below, dir)
	}
	if host, _, _ := strings.Cut(path, "/"); !strings.Contains(host, ".") {
		return true // the standard library
	}
	return slices.ContainsFunc(l.libraries, func(library string) bool {
		return strings.HasPrefix(path+"/", library+"/")
	})
}

func sources(t *testing.T, tree fs.FS, dir string) []string {
	t.Helper()
	names, err := fs.Glob(tree, dir+"/*.go")
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") })
	if len(names) == 0 {
		t.Fatalf("no Go files in %s (error: %v)", dir, err)
	}
	return names
}

func imports(t *testing.T, tree fs.FS, name string) (paths []string) {
	t.Helper()
	source, err := fs.ReadFile(tree, name)
	if err != nil {
		t.Fatal(err)
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		paths = append(paths, strings.Trim(spec.Path.Value, "\"`"))
	}
	return paths
}
