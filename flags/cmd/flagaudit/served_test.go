package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// newServedShop can import a stand-in for package flags.
func newServedShop(t *testing.T) *shop {
	standIn, err := filepath.Abs("internal/callsites/testdata/readyfx")
	s := newShop(t)
	s.must(err)
	s.write("go.mod", s.read("go.mod")+fmt.Sprintf("require %[1]s v1.0.0\nreplace %[1]s => %q\n", "github.com/readyfx/readyfx", standIn))
	s.must(os.RemoveAll("dynamic"))
	return s
}

// program writes a main package that holds the shop's calls, with code and a pin file.
func (s *shop) program(dir, code, pins string) {
	s.must(os.MkdirAll(dir, 0o700))
	s.write(dir+"/pins.json", pins)
	s.write(dir+"/main.go", `package main
import ("embed"; _ "example.com/shop/app"; "github.com/readyfx/readyfx/flags")
var _ embed.FS
var _ flags.Config
func main() {}
`+code)
}

const embedded = "//go:embed pins.json\nvar pins []byte\n"

func TestPinsThatNothingServesAreAnError(t *testing.T) {
	s := newServedShop(t)
	s.program("cmd", "", shopPins)
	s.run(check+"--pins cmd/pins.json", 1, "cmd/pins.json:1: error: these pins are served to no call", "[unserved-pins]", "2 of 3"+verdict)
	s.write("cmd/main.go", "package main\nimport _ \"example.com/shop/app\"\nfunc main() {}\n")
	s.run(check+"--pins cmd/pins.json ./app", 1, "the program does not use flags.Module", "2 of 3"+verdict)
}

func TestTheEmbeddedPinFileIsFound(t *testing.T) {
	for name, code := range map[string]string{
		"literal":  embedded + "var _ = flags.Module(flags.Config{Pins: pins})",
		"assigned": embedded + "var _ = flags.ModuleFrom(func(int) (c flags.Config) { c.Pins = pins; return c })",
		"passed":   "//go:embed pins.js*\nvar pins string\nfunc serve(p []byte) any { return flags.Module(flags.Config{Pins: p}) }\nvar _ = serve([]byte(pins))",
		"embed.FS": "//go:embed pins.json\nvar files embed.FS\nvar pins, _ = files.ReadFile(`pins.json`)\nvar _ = flags.Module(flags.Config{Pins: pins})",
	} {
		t.Run(name, func(t *testing.T) {
			s := newServedShop(t)
			s.program("cmd", code, strings.Replace(shopPins, "true", "false", 1))
			s.run(check+"./app", 1, "its pin false (cmd/pins.json:5)", "1 of 3"+verdict)
		})
	}
}

func TestEachProgramIsJudgedByItsOwnPins(t *testing.T) {
	s := newServedShop(t)
	s.program("a", servesEmbedded, shopPins)
	s.write("pins.json", shopPins)
	s.run(checkWithPins+"--strict", 0, "0 of 3"+verdict) // It is a copy.
	s.write("pins.json", strings.Replace(shopPins, "true", `true, "static": true`, 1))
	s.run(checkWithPins+"--strict", 1, "embeds other ones, from a/pins.json [pins-not-embedded]", "0 of 3"+verdict)
	s.program("b", servesEmbedded, strings.Replace(shopPins, "true", "false", 1))
	s.run(checkWithPins, 1, "its pin false (b/pins.json:5)", "the program embeds a/pins.json instead", "2 errors")
}

func TestFixRewritesASecondFallbackToo(t *testing.T) {
	s := newShop(t)
	const code = `package app

import "github.com/open-feature/go-sdk/openfeature"

func UseGRPC(c *openfeature.Client, e openfeature.EvaluationContext) bool {
	on, err := c.BooleanValue(nil, "use-grpc", false, e)
	if err != nil {
		return false
	}
	return on
}
`
	s.write("app/app.go", code)
	s.run(check+"./app", 1, "falls back to false on an error (app/app.go:8)", "2 errors", "1 of 1"+verdict)
	s.run(check+"--fix ./app", 0, "0 of 1"+verdict)
	s.wantFile("app/app.go", strings.ReplaceAll(code, "false", "true"))

	s.write("app/app.go", strings.Replace(code, "if err != nil {\n\t\treturn false\n\t}\n\treturn on", "return err == nil && on", 1))
	s.run(check+"--fix ./app", 1, "falls back to false on an error (app/app.go:7)", "1 of 1"+verdict)
}

const servesEmbedded = embedded + "var _ = flags.Module(flags.Config{Pins: pins})"

func TestEveryProgramThatSharesACallCounts(t *testing.T) {
	s := newServedShop(t)
	s.program("a", servesEmbedded, shopPins)
	s.program("b", "", shopPins) // A tool without a provider never asks the service.
	s.run(check+"--strict", 0, "0 of 3"+verdict)

	s.write("b/provider.go", `package main
import "github.com/open-feature/go-sdk/openfeature"
var _ = openfeature.SetProviderAndWait(nil)`)
	s.run(check, 1, "falls back to its default false", "which example.com/shop/b does not use", "2 of 3"+verdict)
	s.run("pin --production flags.json --pins a/pins.json", 0, "up to date")

	// The given file stands for b's pins, and so not for those that a embeds.
	s.must(os.Remove("b/provider.go"))
	s.program("b", "func read() []byte { return make([]byte, 1) }\nvar _ = flags.Module(flags.Config{Pins: read()})", shopPins)
	s.run(check, 1, "pass its file to --pins", "2 of 3"+verdict)
	s.write("a/pins.json", strings.Replace(shopPins, "true", "false", 1))
	s.run(check+"--pins b/pins.json", 1, "its pin false (a/pins.json:5)", "1 error, 0 warnings")
}

func TestPinsServeTheCallsOfAnotherModule(t *testing.T) {
	s := newServedShop(t)
	s.program("cart", servesEmbedded, strings.Replace(shopPins, "true", "false", 1))
	s.write("cart/go.mod", strings.Replace(s.read("go.mod"), "example.com/shop", "example.com/cart", 1)+
		"require example.com/shop v0.0.0\nreplace example.com/shop => ../\n")
	s.run(check, 1, "its pin false (cart/pins.json:5)", "1 error, 0 warnings")

	s.program("cart", "", shopPins)
	s.run(check+"--pins cart/pins.json", 1, "[unserved-pins]", "2 of 3"+verdict)
}

func TestAProviderBesideTheModuleIsServedNoPins(t *testing.T) {
	s := newServedShop(t)
	s.program("a", servesEmbedded, shopPins)
	s.write("a/provider.go", `package main
import "github.com/open-feature/go-sdk/openfeature"
var _ = openfeature.SetProviderAndWait(nil)`)
	s.run(check, 1, "falls back to its default false", "example.com/shop/a sets an OpenFeature provider itself", "2 of 3"+verdict)

	// One for another domain concerns only the packages that make a client of their own.
	s.write("a/provider.go", strings.Replace(s.read("a/provider.go"), "SetProviderAndWait(", `SetNamedProviderAndWait("other", `, 1))
	s.run(check+"--strict", 0, "0 of 3"+verdict)
	s.write("app/client.go", `package app
import "github.com/open-feature/go-sdk/openfeature"
var _ = openfeature.NewClient("other")`)
	s.run(check, 1, "sets an OpenFeature provider itself", "2 of 3"+verdict)
}
