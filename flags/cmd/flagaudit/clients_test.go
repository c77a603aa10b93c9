package main

import (
	"maps"
	"slices"
	"testing"

	"github.com/readyfx/readyfx/internal/long"
)

const (
	// injected passes the module's client to the app, as fx does.
	injected      = "var _ = fx.Provide(app.Serve)\n"
	otherProvider = servesEmbedded + "var _ = openfeature.SetNamedProviderAndWait(`other`, nil)\n"
	ownDomain     = embedded + "var _ = flags.Module(flags.Config{Pins: pins, Domain: `shop`})\n"
	newOther      = "func newOther() *openfeature.Client { return openfeature.NewClient(`other`) }\n"
	namedOther    = otherProvider + newOther + "var _ = fx.Provide(fx.Annotate(newOther, fx.ResultTags(`name:\"other\"`)))\n"
	setting       = "var setting func() string\n"

	served    = "0 of 3" + verdict + "\n"
	notServed = "2 of 3" + verdict + "\n"
	inDoubt   = "0 of 3" + verdict + "; 2 unknown; 2 unresolved sites\n"
)

func serves(client string) string { return "func init() { app.Serve(" + client + ", e) }\n" }

// clients are programs whose pins are right, while two defaults of their app are not.
var clients = map[string]struct{ code, want, says string }{
	"injected":       {otherProvider + injected, served, ""},
	"default":        {otherProvider + serves("openfeature.NewDefaultClient()"), served, ""},
	"unbound":        {otherProvider + serves("openfeature.NewClient(`app`)"), served, ""},
	"alone":          {servesEmbedded + setting + serves("openfeature.NewClient(setting())"), served, ""},
	"samedomain":     {ownDomain + serves("openfeature.NewClient(`shop`)"), served, ""},
	"otherdefault":   {ownDomain + setsProvider + injected, served, ""},
	"usedapart":      {otherProvider + injected + "var c = openfeature.NewClient(`other`)\nfunc init() { c.AddHooks(); c.String(nil, `theme`, `light`, e) }", served, ""},
	"namedapart":     {namedOther + injected, served, ""},
	"isolatedapart":  {servesEmbedded + injected + "var _ = new(openfeature.EvaluationAPI).SetProvider(nil)", served, ""},
	"interfaceapart": {otherProvider + injected + "var _ = fx.Provide(func() openfeature.IClient { return openfeature.NewClient(`other`) })", served, ""},

	"handed":      {otherProvider + serves("openfeature.NewClient(`other`)"), notServed, `the client that example.com/shop/handed/a makes for the domain "other"`},
	"notdomain":   {ownDomain + serves("openfeature.NewDefaultClient()"), notServed, "for the default domain"},
	"replaced":    {ownDomain + injected + "var _ = openfeature.SetNamedProviderAndWait(`shop`, nil)", notServed, "sets itself"},
	"isolated":    {servesEmbedded + serves("new(openfeature.EvaluationAPI).NewClient()"), notServed, "of an isolated OpenFeature API"},
	"field":       {otherProvider + newOther + "type t struct{ c *openfeature.Client }\nvar v = t{newOther()}\n" + serves("v.c"), notServed, ""},
	"wrapped":     {otherProvider + "func of(d string) *openfeature.Client { return openfeature.NewClient(d) }\n" + serves("of(`other`)"), notServed, ""},
	"namedparam":  {namedOther + "var _ = fx.Provide(fx.Annotate(app.Serve, fx.ParamTags(`name:\"other\"`)))", notServed, ""},
	"namedfield":  {namedOther + "type in struct{ fx.In; C *openfeature.Client `name:\"other\"` }\nvar _ = fx.Provide(func(p in) { app.Serve(p.C, e) })", notServed, ""},
	"resultfield": {otherProvider + newOther + "type out struct{ fx.Out; C *openfeature.Client `name:\"o\"` }\nvar _ = fx.Provide(func() out { return out{C: newOther()} }, fx.Annotate(app.Serve, fx.ParamTags(`name:\"o\"`)))", notServed, ""},

	"lost":          {otherProvider + injected + "var _ = fx.Supply(openfeature.NewClient(`other`))", inDoubt, "it may get the client that"},
	"inmap":         {otherProvider + "var m = map[int]*openfeature.Client{1: openfeature.NewClient(`other`)}\n" + serves("m[1]"), inDoubt, ""},
	"factory":       {otherProvider + newOther + "type maker func() *openfeature.Client\nvar _ = fx.Provide(func() (maker, error) { return newOther, nil }, func(m maker) { app.Serve(m(), e) })", inDoubt, ""},
	"defined":       {otherProvider + newOther + "type own openfeature.Client\nvar _ = fx.Provide(func() *own { return (*own)(newOther()) }, func(o *own) { app.Serve((*openfeature.Client)(o), e) })", inDoubt, ""},
	"unknownclient": {otherProvider + setting + serves("openfeature.NewClient(setting())"), inDoubt, "a domain that is chosen at run time"},
	"unknownmodule": {embedded + setting + "var _ = flags.Module(flags.Config{Pins: pins, Domain: setting()})\n" + serves("openfeature.NewClient(`shop`)"), inDoubt, ""},

	// The program's own calls differ in their client alone.
	"embedded": {otherProvider + injected + "type t struct{ *openfeature.Client }\nvar _ = t{openfeature.NewClient(`other`)}.Boolean(nil, `use-grpc`, false, e)", "1 of 3" + verdict + "\n", "1 error, 0 warnings"},
	"both": {otherProvider + "var own *openfeature.Client\nvar other = openfeature.NewClient(`other`)\n" +
		"func on(k string) bool { return own.Boolean(nil, k, false, e) || other.Boolean(nil, k, false, e) }\nvar _ = on(`use-grpc`)", "1 of 3" + verdict + "\n", "1 error, 0 warnings"},
}

// testedClients leaves most to the long tests, since each program has to be compiled.
func testedClients() []string {
	if long.Enabled() {
		return slices.Sorted(maps.Keys(clients))
	}
	return []string{"usedapart", "namedapart", "handed", "namedfield", "lost"}
}

func TestOnlyTheModulesClientIsServedPins(t *testing.T) {
	s := newLayouts(t)
	for _, name := range testedClients() {
		t.Run(name, func(t *testing.T) {
			s, c, code := &shop{T: t, find: s.find}, clients[name], 1
			if c.want == served {
				code = 0
			}
			s.enterLayout(name)
			s.run(check+"--strict", code, c.want, c.says)
			if c.want == inDoubt {
				s.run(check, 0, "0 errors, 2 warnings")
			}
		})
	}
}

// This program has a module to itself, since its assertion casts doubt on every client that is lost in an interface.
func TestAClientMayBeTakenOutOfAnInterface(t *testing.T) {
	s := newServedShop(t)
	s.write("app/app.go", s.read("app/app.go")+anchor)
	s.program("cmd", "app", clients["interfaceapart"].code+"\nfunc use(c openfeature.IClient) { app.Serve(c.(*openfeature.Client), e) }", shopPins)
	s.run(check+"--strict", 1, inDoubt)
}
