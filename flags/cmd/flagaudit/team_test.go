package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/internal/long"
)

func TestANestedModuleIsAudited(t *testing.T) {
	s := newShop(t)
	s.addModule("cart")
	s.run("list", 0, "app/app.go:10", "cart/app.go:10")
}

// addModule makes a module in dir whose one package is a copy of the shop's app.
func (s *shop) addModule(dir string) {
	s.Helper()
	s.must(os.MkdirAll(dir, 0o700))
	s.write(filepath.Join(dir, "go.mod"), strings.Replace(s.read("go.mod"), "example.com/shop", "example.com/"+filepath.Base(dir), 1))
	s.write(filepath.Join(dir, "app.go"), s.read("app/app.go"))
}

// notes runs a command line, and returns its standard error.
func (s *shop) notes(line string) string {
	var stdout, stderr strings.Builder
	run(s.Context(), s.find, strings.Fields(line), nil, &stdout, &stderr)
	return stderr.String()
}

func TestEveryModuleIsAudited(t *testing.T) {
	long.Test(t)
	s := newShop(t)
	for _, dir := range []string{"services/cart", "services/pay", "tools", "testdata/old", ".cache/other"} {
		s.addModule(dir)
	}
	s.write("tools/app.go", "//go:build tools\n\npackage tools\n")
	wantFiles := func(line, want string) {
		t.Helper()
		var got []string
		for row := range strings.Lines(s.run(line, 0)) {
			if file, _, _ := strings.Cut(row, ":"); strings.Contains(row, "use-grpc") {
				got = append(got, file)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s lists %v, want %s", line, got, want)
		}
	}
	const services = "services/cart/app.go services/pay/app.go"
	wantFiles("list", "app/app.go "+services)
	wantFiles("list ./app ./services/pay/...", "app/app.go services/pay/app.go")
	if got := s.notes("list ./... ./services/pay"); !strings.Contains(got, "services/cart is not audited") || strings.Contains(got, "pay") {
		t.Errorf("with modules left out, it said %q", got)
	}

	s.addModule("services/vendor")
	s.must(os.Remove("go.mod"))
	wantFiles("list", services+" services/vendor/app.go")
	s.must(os.RemoveAll("services/vendor"))

	// The workspace lists one of the two.
	s.Setenv("GOWORK", "")
	s.write("go.work", "go 1.24\nuse ./services/cart\n")
	wantFiles("list", services)
	wantFiles("-C services/pay list", "app.go")

	s.write("broken.go", "package app\n\nvar _ int = \"\"\n")
	s.run("-C ../.. list", 2, "module in services/pay: ", "broken.go:3")
}

func TestSARIFPathsStartAtTheRepository(t *testing.T) {
	s := newShop(t)
	const line = "check --production ../flags.json --format sarif"
	s.run("-C app "+line, 1, `"uri": "app/app.go"`)
	s.write("../../.git", "gitdir: elsewhere\n")
	s.run(line, 1, `"uri": "my%20shop/app/app.go"`)
}

func TestSeveralProductions(t *testing.T) {
	s := newShop(t)
	s.write("eu.json", `{"use-grpc": true, "batch-size": 70, "theme": "dark"}`)
	s.write("us.json", `{"use-grpc": false, "batch-size": 70}`)
	const both = " --production eu.json --production us.json ./app"
	s.run("check"+both, 1, "production serves true (in eu.json)", "production serves 70 (in eu.json, us.json)",
		`its default "light" (in us.json) [missing-key]`, "the productions disagree", "3 errors, 1 warning", "3 of 3 flags")
	s.run("check --format json"+both, 1, "\"sources\": [\n        \"eu.json\",\n        \"us.json\"\n")

	s.write("pins.json", `{"version": 1, "flags": {"use-grpc": {"value": false}}}`)
	s.run("pin --pins pins.json"+both, 0, `added   "batch-size": 70`, `kept    "use-grpc": false`,
		"eu.json serves true, us.json serves false", `skipped "theme"`, "us.json has no such flag", "wrote 2 pins")

	s.must(os.Remove("pins.json"))
	before := s.read("app/app.go")
	s.run("check --fix"+both, 1, "2 errors")
	s.wantFile("app/app.go", strings.Replace(before, "50", "70", 1))

	s.write("us.json", `{"other": true}`)
	s.run("pin --pins pins.json"+both, 2, "us.json has 1 flag and none of the code's keys")
}

// Unleash answers by the call's type, so productions may agree for one type and not for another.
func TestProductionsAgreeByType(t *testing.T) {
	s := newShop(t)
	for _, region := range []string{"eu", "us"} {
		feature := `"enabled": true, "variants": [{"name": "v", "weight": 1, "payload": {"type": "string", "value": "` + region + `"}}]}`
		s.write(region+".json", `{"version": 2, "features": [{"name": "use-grpc", `+feature+`, {"name": "theme", `+feature+`]}`)
	}
	s.run("pin --pins pins.json --production eu.json --production us.json ./app", 0,
		`added   "use-grpc": true`, `skipped "theme"`, `eu.json serves "eu", us.json serves "us"`, "wrote 1 pin ")
}

func TestAWrapperInASharedModule(t *testing.T) {
	long.Test(t)
	s := newShop(t)
	s.addModule("lib")
	s.addModule("cart")
	const shared = `package lib

import "github.com/open-feature/go-sdk/openfeature"

func On(key string) bool {
	return new(openfeature.Client).Boolean(nil, key, false, openfeature.EvaluationContext{})
}

var Own = On("use-grpc")
`
	s.write("lib/app.go", shared)
	s.write("cart/go.mod", s.read("cart/go.mod")+"require example.com/lib v0.0.0\nreplace example.com/lib => ../lib\n")
	s.write("cart/app.go", "package cart\n\nimport \"example.com/lib\"\n\nvar Spare = lib.On(\"spare\")\n")
	s.run(check+"--fix", 1, `cart/app.go:5: error: "spare" falls back to its default false`, "app/app.go:10: fixed")
	s.wantFile("lib/app.go", shared)
}

func TestBaseline(t *testing.T) {
	s := newShop(t)
	const line = check + "--strict --baseline known.json "
	s.run(line, 2, "known.json does not exist", "--write-baseline")
	s.run(line+"--write-baseline", 0, "recorded 3 findings in known.json", "2 of 3 flags")
	recorded := s.read("known.json")

	s.must(os.Rename("app", "moved"))
	code := strings.Replace(s.read("moved/app.go"), "func Serve", "\n\nfunc Handle", 1)
	s.write("moved/app.go", code)
	s.run(line, 0, "the baseline accepts 3 findings\n")

	s.write("moved/app.go", strings.Replace(code, `c.Int(nil, "batch-size", 50, e)`, `c.Boolean(nil, "spare", false, e)`, 1))
	s.run(line, 1, `"spare" falls back`, "1 error, 0 warnings", "records 1 no longer found")
	s.wantFile("known.json", recorded)

	export := s.read("flags.json")
	s.run(check+"--baseline flags.json --write-baseline", 2, "not a baseline")
	s.wantFile("flags.json", export)
}

func TestNoOptionIsIgnoredInSilence(t *testing.T) {
	s := newShop(t)
	for line, want := range map[string]string{
		check + "--write-baseline":                    "--baseline FILE",
		check + "--baseline=":                         "--baseline FILE",
		check + "--pins a --pins b":                   "already given",
		check + "--environment a --environment b":     "already given",
		check + "--format json --format sarif":        "already given",
		"-C a list -C b":                              "already given",
		"check --production - --production -":         "standard input twice",
		"values --production a --production b":        "once for each",
		"values --production flags.json --timeout 1s": "--timeout has no effect",
	} {
		if got := s.notes(line); !strings.Contains(got, want) {
			t.Errorf("%s said %q, want %q", line, got, want)
		}
	}
}
