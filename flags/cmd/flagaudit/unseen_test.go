package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/internal/long"
)

const (
	importsSDK = "import of `github.com/open-feature/go-sdk/openfeature`\nvar (c *of.Client; e of.EvaluationContext)\n"
	otherOS    = "//go:build plan9\n\n"
	// wrappers is a file of the package app.
	wrappers = "package app\n" + importsSDK + "const Named, Unused = `named`, `unused`\n" +
		"func On(key string) bool { return c.Boolean(nil, key, false, e) }\n" +
		"var Feature = func(name string) bool { return On(`feature.` + name) }\n"
)

// pinsOf returns a file with a stale pin for each key, and an export that has them all.
func pinsOf(keys ...string) (pins, export string) {
	for _, key := range keys {
		pins += fmt.Sprintf(`, %q: {"value": false}`, key)
		export += fmt.Sprintf(`, %q: true`, key)
	}
	return `{"version": 1, "flags": {` + pins[1:] + "}}", "{" + export[1:] + "}"
}

func (s *shop) writeAll(files map[string]string) {
	for path, text := range files {
		s.must(os.MkdirAll(filepath.Dir(path), 0o700))
		s.write(path, text)
	}
}

func TestPinKeepsWhatCodeOutOfSightUses(t *testing.T) {
	s := newShop(t)
	s.must(os.RemoveAll("dynamic"))
	pins, export := pinsOf("use-grpc", "tagged", "named", "wrapped", "key-of-os", "whole-package", "unnamed", "far", "module", "unused")
	s.writeAll(map[string]string{
		"pins.json": pins, "flags.json": export, "app/on.go": wrappers,
		"app/tagged.go":      "//go:build other\n\npackage app\nvar _ = c.Boolean(nil, `tagged`, false, e) || On(Named)\n",
		"app/on_plan9.go":    "package app\nconst key = `key-of-os`\nvar _ = On(`wrapped`)\n",
		"app/on_test.go":     "package app\nvar _ = On(`unused`)\n",
		"app/testdata/a.go":  "package a\nvar _ = On(`unused`)\n",
		"app/template.go":    "//go:build ignore\n\npackage {{.Name}}\n",
		"agent/agent.go":     otherOS + "package agent\nimport `example.com/shop/app`\nvar _ = app.On(`whole-package`)\n",
		"worker/worker.go":   "package worker\n" + importsSDK + "func on(k string) bool { return c.Boolean(nil, `un`+k, false, e) }\nvar _ = on(`named`)\n",
		"far/far.go":         "package far\nimport `example.com/shop/app`\nvar _ = app.On(`far`)\n",
		"nested/go.mod":      "module example.com/nested\n",
		"nested/lib/main.go": "package main\n" + importsSDK + "var _ = c.Boolean(nil, `module`, false, e)\n",
	})
	s.run(pin+"./app", 0, `dropped "unused": false (nothing uses it)`, "wrote 9 pins")
	if after := s.read("pins.json"); strings.Contains(after, "false") {
		t.Errorf("a pin was not updated: %s", after)
	}
	s.run(pin+"./app", 0, "is up to date", `"tagged": true (no site names it, but app/tagged.go:4, which`, "worker/worker.go:5")
}

func TestCheckAgreesWithPinAboutCodeOutOfSight(t *testing.T) {
	s := newServedShop(t)
	s.write("app/app.go", s.read("app/app.go")+anchor)
	pins, export := pinsOf("use-grpc", "of-os", "unnamed", "unused")
	s.program("cmd", "app", servesEmbedded, pins)
	s.writeAll(map[string]string{
		"flags.json": export, "app/app.go": "package app\n" + importsSDK + anchor + "var _ = c.Boolean(nil, `use-grpc`, false, e)\n",
		"app/app_plan9.go": "package app\nvar _ = c.Boolean(nil, `of-os`, false, e)\n",
		"worker/worker.go": "package worker\n" + importsSDK + "var _ = c.Boolean(nil, `unnamed`, false, e)\n",
	})
	const strict = check + "--strict ./app"
	s.run(strict, 1, `pin of "of-os" is false, but production serves true; app/app_plan9.go:2 may use it [stale-pin]`,
		"worker/worker.go:4 may use it [stale-pin]", `no audited code uses the pin of "unused"`, "4 errors", "1 of 3"+verdict+"; 2 unknown")
	s.run("pin --production flags.json --pins cmd/pins.json ./app", 0, "wrote 3 pins")
	s.run(strict, 0)
	if notes := s.notes(strict); !strings.Contains(notes, "code that is not audited may use 2 pins") {
		t.Errorf("the notes are %q", notes)
	}
	s.run(strict+" --pins cmd/pins.json", 0)

	s.write("flags.json", `{"use-grpc": true, "unnamed": true}`)
	s.run(strict, 1, `production has no flag "of-os"`, "1 error")
	s.run("pin --production flags.json --pins cmd/pins.json ./app", 0, `dropped "of-os"`)
	s.run(strict, 0)
}

func TestPinKeepsAllForAKeyThatItCannotReadOutOfSight(t *testing.T) {
	s := newShop(t)
	s.must(os.RemoveAll("dynamic"))
	pins, export := pinsOf("use-grpc", "feature.x")
	s.writeAll(map[string]string{"flags.json": export, "app/on.go": wrappers})
	for call, want := range map[string]string{
		"Feature(`x`)":                        "changed",
		"c.Boolean(nil, os.Args[1], true, e)": "changed",
		"flag.String(name, ``, usage)":        "dropped",
	} {
		s.writeAll(map[string]string{"pins.json": pins, "app/on_plan9.go": "package app\nvar _ = " + call})
		s.run(pin, 0, want+` "feature.x"`)
	}
}

func TestAProgramWithAnotherPinFileKeepsNoPin(t *testing.T) {
	s := newServedShop(t)
	s.write("app/app.go", s.read("app/app.go")+anchor)
	pins, export := pinsOf("use-grpc", "unused")
	const dynamic = "var c *openfeature.Client\nvar _ = c.Boolean(nil, string(pins), false, e)\n"
	s.program("a", "app", servesEmbedded, pins)
	s.program("b", "app", servesEmbedded+dynamic, pins)
	s.writeAll(map[string]string{
		"flags.json": export, "b/b_plan9.go": "package main\n" + dynamic,
		"apart/go.mod": "module example.com/apart\n", "apart/main.go": "package main\n" + dynamic,
	})
	s.run("pin --production flags.json --pins a/pins.json ./a ./app", 0, `dropped "unused"`)
}

func TestAnotherProgramsKeysDoNotCountForPin(t *testing.T) {
	s := newServedShop(t)
	s.write("app/app.go", s.read("app/app.go")+anchor)
	s.program("a", "app", servesEmbedded, shopPins)
	s.program("b", "app", servesEmbedded+"var c *openfeature.Client\nvar _ = c.Boolean(nil, `of-b`, false, e)\n", shopPins)
	s.run("pin --production flags.json --pins a/pins.json", 0, "is up to date")
	s.write("flags.json", strings.Replace(s.read("flags.json"), `"flags": {`, `"flags": {"of-b": {"state": "ENABLED", "variants": {"on": true}, "defaultVariant": "on"},`, 1))
	s.must(os.Symlink("a/pins.json", "link.json"))
	s.run("pin --production flags.json --pins link.json", 0, "is up to date")
	s.run("pin --production flags.json --pins a/pins.json --all", 0, " 0 dropped")

	// The export has the other program's key alone, so it is the wrong one for this file.
	before := s.read("a/pins.json")
	s.write("b.json", `{"of-b": true}`)
	for _, sources := range []string{"b.json", "flags.json --production b.json"} {
		s.run("pin --pins a/pins.json --production "+sources, exitFailed, "b.json has 1 flag and none of the code's keys")
		s.wantFile("a/pins.json", before)
	}
}

func TestFixLeavesALiteralThatCodeOutOfSightReads(t *testing.T) {
	s := newShop(t)
	s.must(os.RemoveAll("dynamic"))
	const code = "package app\n" + importsSDK + "const off, own = false, false\n" +
		"func On(key string) bool { return c.Boolean(nil, key, false, e) }\n" +
		"var _ = On(`wrapped`) || c.Boolean(nil, `constant`, off, e) || c.Boolean(nil, `own`, own, e)\n"
	_, export := pinsOf("wrapped", "constant", "own")
	s.writeAll(map[string]string{
		"flags.json": export, "app/app.go": code,
		"app/app_plan9.go": "package app\nvar _ = c.Boolean(nil, `of-os`, off, e)\n",
		"agent/agent.go":   otherOS + "package agent\nimport `example.com/shop/app`\nvar own = app.On(`of-agent`)\n",
	})
	s.run(check+"--fix", 1, `not fixed: the default of "constant": app/app_plan9.go:2, which is not audited`, `"wrapped": agent/agent.go:5`)
	s.wantFile("app/app.go", strings.Replace(code, "false, false", "false, true", 1))
}

func TestCallsInImportedPackagesAreNotPassedOverInSilence(t *testing.T) {
	s := newShop(t)
	s.must(os.RemoveAll("dynamic"))
	s.write("app/app.go", s.read("app/app.go")+anchor)
	s.writeAll(map[string]string{"cart/cart.go": "package cart\nimport _ `example.com/shop/app`\n" + importsSDK + "var _ = c.Boolean(nil, `use-grpc`, true, e)\n"})
	for patterns, want := range map[string]bool{"./cart": true, "./app": false, "./cart ./app": false} {
		if notes := s.notes("list " + patterns); strings.Contains(notes, "name example.com/shop/") != want {
			t.Errorf("%s: the notes are %q", patterns, notes)
		}
	}
}

func TestAModuleThatIsAuditedTooIsNotOutOfSight(t *testing.T) {
	long.Test(t)
	s := newShop(t)
	s.write("dynamic/dynamic.go", strings.Replace(s.read("dynamic/dynamic.go"), "// The key", "//flagaudit:keys use-grpc\n// The key", 1))
	pins, export := pinsOf("use-grpc", "unused")
	s.writeAll(map[string]string{
		"pins.json": pins, "flags.json": export, "cart/cart.go": "package cart\nimport _ `example.com/shop/dynamic`\n",
		"cart/go.mod": strings.Replace(s.read("go.mod"), "shop", "cart", 1) + "require example.com/shop v0.0.0\nreplace example.com/shop => ../\n",
	})
	s.run(pin, 0, `dropped "unused"`)
}

func TestAnExportThatMayBeCutDropsNoPinInUse(t *testing.T) {
	s := newShop(t)
	s.must(os.RemoveAll("dynamic"))
	const pins = `{"version": 1, "flags": {"use-grpc": {"value": true}, "unused": {"value": true}}}`
	s.writeAll(map[string]string{
		"cut.yaml":   "theme:\n  variations: {a: light}\n  defaultRule: {variation: a}\n",
		"cut.toml":   "[theme]\nvariations = {a = 'light'}\ndefaultRule = {variation = 'a'}\n",
		"whole.json": `{"theme": "light"}`,
	})
	for sources, want := range map[string]string{
		"cut.yaml": "kept   ", "cut.toml": "kept   ", "whole.json --production cut.yaml": "kept   ", "whole.json": "dropped",
	} {
		s.write("pins.json", pins)
		s.run("pin --pins pins.json ./app --production "+sources, 0, want+` "use-grpc"`, `dropped "unused"`)
	}
	s.write("pins.json", pins)
	s.run("check --pins pins.json --production cut.yaml ./app", 1, "check that the export is whole")
}
