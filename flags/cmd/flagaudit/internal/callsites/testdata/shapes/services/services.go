package services

import (
	"context"
	"fmt"
	"os"

	"example.com/shapes/names"
	"github.com/open-feature/go-sdk/openfeature"
)

var (
	ctx = context.Background()
	ec  openfeature.EvaluationContext
	c   = openfeature.NewClient("")
)

type client interface {
	Boolean(context.Context, string, bool, openfeature.EvaluationContext, ...openfeature.Option) bool
}

type Flags interface {
	IsOn(names.Name) bool
	Close()
}

type real struct{ client client }

func (r *real) IsOn(name names.Name) bool { return r.evaluate(name) }

func (r *real) evaluate(name names.Name) bool { return r.client.Boolean(ctx, name.String(), false, ec) }

// Only with Close, which real lacks, is it a Flags.
type closing struct{ *real }

func (closing) Close() {}

type mock struct{}

func (mock) IsOn(names.Name) bool { return true }
func (mock) Close()               {}

type unrelated interface {
	IsOn(names.Name) bool
	Reboot()
}

type getter[T any] interface{ Get(key string, def T) T }

type texts struct{}

func (texts) Get(key, def string) string { return c.String(ctx, key, def, ec) }

var (
	prefixed = names.Prefixed("x")
	dashed   = names.Dashed("a_b")
	either   = names.Either("a")
)

func stringer(key fmt.Stringer) { c.Boolean(ctx, key.String(), true, ec) }

func interfaces(own client, flags Flags, other unrelated, g getter[string]) {
	own.Boolean(ctx, "own", true, ec)            // want own boolean true
	flags.IsOn(names.Beta)                       // want Beta boolean false
	flags.IsOn(prefixed)                         // want app.x boolean false
	flags.IsOn(dashed)                           // want ? boolean false ~ strings.ReplaceAll
	flags.IsOn(either)                           // want ? boolean false ~ names.Either("a")
	c.Boolean(ctx, names.Beta.Lower(), true, ec) // want beta boolean true
	stringer(names.Beta)                         // want Beta boolean true
	g.Get("generic", "g")                        // want generic string "g"
	mock{}.IsOn(names.Beta)
	other.IsOn(names.Beta)
}

type spec struct {
	key string
	def bool
}

func (s *spec) on() bool { return c.Boolean(ctx, s.key, s.def, ec) }

func (s *spec) Unused() bool { return c.Boolean(ctx, s.key, s.def, ec) }

func newSpec(key string, def bool) *spec { return &spec{key, def} }

var (
	dark  = spec{key: "dark", def: true}
	light = &spec{key: "light"}
	built = newSpec("built", true)
)

type server struct {
	held *spec
	rate float64
	text string
}

func newServer(rate float64) *server {
	s := &server{held: newSpec("held", true), rate: rate, text: "first"}
	s.text = os.Getenv("TEXT")
	return s
}

func (s *server) Handle() {
	s.held.on()                       // want held boolean true
	c.Float(ctx, "rate", s.rate, ec)  // want rate float ?
	c.String(ctx, "text", s.text, ec) // want text string ? ~ field text
}

func structs() {
	dark.on()         // want dark boolean true
	light.on()        // want light boolean false
	(*spec).on(light) // want light boolean false
	bound := built.on
	bound() // want built boolean true
}

type accessor struct{ value func(def bool) bool }

var (
	left = accessor{func(def bool) bool {
		return c.Boolean(ctx, "left", def, ec) // want left boolean true
	}}
	right = accessor{value: func(def bool) bool {
		return c.Boolean(ctx, "right", def, ec) // want right boolean false
	}}
	_, _ = left.value(true), right.value(false)
)

type scopedClient interface {
	Float(context.Context, string, float64, openfeature.EvaluationContext, ...openfeature.Option) float64
}

type scoped struct{}

func (scoped) Float(ctx context.Context, key string, def float64, ec openfeature.EvaluationContext, _ ...openfeature.Option) float64 {
	return c.Float(ctx, "team."+key, def, ec)
}

type deps struct {
	isOn func(names.Name) bool
}

func injected(either scopedClient, flags Flags) {
	either.Float(ctx, "ratio", 1, ec) // want ratio float 1 | team.ratio float 1
	d := deps{isOn: flags.IsOn}
	d.isOn(names.Beta) // want Beta boolean false
}
