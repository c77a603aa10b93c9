package main

import (
	"os"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/internal/long"
)

const (
	embedded       = "//go:embed pins.json\nvar pins []byte\n"
	servesEmbedded = embedded + "var _ = flags.Module(flags.Config{Pins: pins})\n"
	setsProvider   = "var _ = openfeature.SetProviderAndWait(nil)\n"
)

var stalePins = strings.Replace(shopPins, "true", "false", 1)

// newServedShop can import stand-ins for package flags and for fx.
func newServedShop(t *testing.T) *shop {
	s := newShop(t)
	s.write("go.mod", s.read("go.mod")+standIn("github.com/readyfx/readyfx", "readyfx")+standIn("go.uber.org/fx", "fx")+standIn("go.uber.org/dig", "dig"))
	s.must(os.RemoveAll("dynamic"))
	return s
}

// program writes a main package that imports the package app, with code and a pin file.
func (s *shop) program(dir, app, code, pins string) {
	s.must(os.MkdirAll(dir, 0o700))
	s.write(dir+"/pins.json", pins)
	s.write(dir+"/main.go", `package main
import ("embed"; "io/fs"; "example.com/shop/`+app+`"; "github.com/readyfx/readyfx/flags"; "github.com/open-feature/go-sdk/openfeature"; "go.uber.org/fx")
var (_ embed.FS; _ fs.FS; _ flags.Config; _ fx.In; e openfeature.EvaluationContext; _ app.Anchor)
func main() {}
`+code)
}

// layouts hold the code of the programs a and b. Each layout has a folder, and its own
// copy of the shop's app. They share one module, since loading a main package is slow.
var layouts = map[string][]string{
	"unserved": {""},
	"literal":  {servesEmbedded},
	"assigned": {embedded + "var _ = flags.ModuleFrom(func(int) (c flags.Config) { c.Pins = pins; return c })"},
	"passed":   {"//go:embed pins.js*\nvar pins string\nfunc serve(p []byte) any { return flags.Module(flags.Config{Pins: p}) }\nvar _ = serve([]byte(pins))"},
	"embedfs":  {"//go:embed pins.json\nvar files embed.FS\nvar pins, _ = files.ReadFile(`pins.json`)\nvar _ = flags.Module(flags.Config{Pins: pins})"},
	"apart":    {"//go:embed pins.json\n\n// The comment is apart from the directive.\nvar pins []byte\nvar _ = flags.Module(flags.Config{Pins: pins})"},
	"readfile": {"//go:embed pins.json\nvar files embed.FS\nvar pins, _ = fs.ReadFile(files, `pins.json`)\nvar _ = flags.Module(flags.Config{Pins: pins})"},

	"overridden": {embedded + "var _ = flags.ModuleFrom(func(own []byte) flags.Config { c := flags.Config{Pins: pins}; c.Pins = append(own, 0); return c })"},
	"copied":     {embedded + "var _ = flags.Module(flags.Config{Pins: append([]byte{}, pins...)})"},

	"two":       {servesEmbedded, servesEmbedded},
	"tool":      {servesEmbedded, ""},
	"provider":  {servesEmbedded, setsProvider},
	"elsewhere": {servesEmbedded, "func read() []byte { return make([]byte, 1) }\nvar _ = flags.Module(flags.Config{Pins: read()})"},
	"beside":    {servesEmbedded + setsProvider},
}

// newLayouts writes every layout, and every program of TestOnlyTheModulesClientIsServedPins.
func newLayouts(t *testing.T) *shop {
	s := newServedShop(t)
	s.find = findInWholeShop
	app, export := s.read("app/app.go")+anchor, s.read("flags.json")
	add := func(name string, programs ...string) {
		s.must(os.MkdirAll(name+"/app", 0o700))
		s.write(name+"/app/app.go", app)
		s.write(name+"/flags.json", export)
		s.write(name+"/pins.json", shopPins)
		for i, code := range programs {
			s.program(name+"/"+"ab"[i:i+1], name+"/app", code, shopPins)
		}
	}
	for name, programs := range layouts {
		add(name, programs...)
	}
	for _, name := range testedClients() {
		add(name, clients[name].code)
	}
	return s
}

// anchor lets a program use the app without calling it.
const anchor = "type Anchor int\n"

func (s *shop) enterLayout(name string) { s.Chdir(shopDir + "/" + name) }

func TestPinsThatNothingServesAreAnError(t *testing.T) {
	s := newLayouts(t)
	s.enterLayout("unserved")
	s.run(check+"--pins a/pins.json", 1, "a/pins.json:1: error: these pins are served to no call", "[unserved-pins]", "2 of 3"+verdict)

	s = newShop(t)
	s.must(os.Mkdir("cmd", 0o700))
	s.write("cmd/main.go", "package main\nimport _ \"example.com/shop/app\"\nfunc main() {}\n")
	s.write("cmd/pins.json", shopPins)
	s.run(check+"--pins cmd/pins.json ./app", 1, "the program does not use flags.Module", "2 of 3"+verdict)
}

func TestTheEmbeddedPinFileIsFound(t *testing.T) {
	s := newLayouts(t)
	for _, name := range []string{"literal", "assigned", "passed", "embedfs", "apart", "readfile"} {
		s.enterLayout(name)
		s.write("a/pins.json", stalePins)
		s.run(check, 1, "its pin false (a/pins.json:5)", "1 of 3"+verdict)
	}
}

func TestPinsThatWereNotFoundAreNotClean(t *testing.T) {
	s := newLayouts(t)
	for _, name := range []string{"overridden", "copied"} {
		s.enterLayout(name)
		s.write("flags.json", `{"use-grpc": false}`)
		s.run(check+"--strict", 1, "were not audited, since what it passes to flags.Module", "name the pin file with --pins", " unknown; 1 unresolved site")
		if out := s.run(check+"--pins a/pins.json", 1, "its pin true (a/pins.json:5)"); strings.Contains(out, "were not audited") {
			t.Errorf("%s: the pins were given, yet: %s", name, out)
		}
	}
}

func TestAProgramCountsThoughItIsNotNamed(t *testing.T) {
	s := newServedShop(t)
	s.write("app/app.go", s.read("app/app.go")+anchor)
	s.program("cmd", "app", servesEmbedded, stalePins)
	s.run(check+"./app", 1, "its pin false (cmd/pins.json:5)", "1 of 3"+verdict)
}

func TestEachProgramIsJudgedByItsOwnPins(t *testing.T) {
	s := newLayouts(t)
	static := strings.Replace(shopPins, "true", `true, "static": true`, 1)
	s.enterLayout("literal")
	s.run(checkWithPins+"--strict", 0, "0 of 3"+verdict) // It is a copy.
	s.write("pins.json", static)
	s.run(checkWithPins+"--strict", 1, "embeds other ones, from a/pins.json [pins-not-embedded]", "0 of 3"+verdict)

	s.enterLayout("two")
	s.write("pins.json", static)
	s.write("b/pins.json", stalePins)
	s.run(checkWithPins, 1, "its pin false (b/pins.json:5)", "the program embeds a/pins.json instead", "2 errors")
}

func TestEveryProgramThatSharesACallCounts(t *testing.T) {
	s := newLayouts(t)
	s.enterLayout("tool") // A tool without a provider never asks the service.
	s.run(check+"--strict", 0, "0 of 3"+verdict)

	s.enterLayout("provider")
	s.run(check, 1, "falls back to its default false", "which example.com/shop/provider/b does not use", "2 of 3"+verdict)
	s.run("pin --production flags.json --pins a/pins.json", 0, "up to date")

	// The given file stands for b's pins, and so not for those that a embeds.
	s.enterLayout("elsewhere")
	s.run(check, 1, "pass its file to --pins", "2 of 3"+verdict)
	s.write("a/pins.json", stalePins)
	s.run(check+"--pins b/pins.json", 1, "its pin false (a/pins.json:5)", "1 error, 0 warnings")
}

func TestAProviderBesideTheModuleIsServedNoPins(t *testing.T) {
	s := newLayouts(t)
	s.enterLayout("beside")
	s.run(check, 1, "falls back to its default false", "the provider that example.com/shop/beside/a sets itself", "2 of 3"+verdict)
}

func TestPinsServeTheCallsOfAnotherModule(t *testing.T) {
	long.Test(t)
	s := newServedShop(t)
	s.write("app/app.go", s.read("app/app.go")+anchor)
	s.program("cart", "app", servesEmbedded, stalePins)
	s.write("cart/go.mod", strings.Replace(s.read("go.mod"), "example.com/shop", "example.com/cart", 1)+
		"require example.com/shop v0.0.0\nreplace example.com/shop => ../\n")
	s.run(check, 1, "its pin false (cart/pins.json:5)", "1 error, 0 warnings")

	s.program("cart", "app", "", shopPins)
	s.run(check+"--pins cart/pins.json", 1, "[unserved-pins]", "2 of 3"+verdict)

	s.program("cart", "app", clients["handed"].code, shopPins)
	s.run(check, 1, `the client that example.com/cart makes for the domain "other"`, "2 of 3"+verdict)
}
