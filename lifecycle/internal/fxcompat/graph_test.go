package fxcompat_test

import (
	"maps"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

type factory struct{}

func (factory) newInt() int     { return 0 }
func newString(int) string      { return "" }
func newBool([]string) bool     { return false }
func newFloat(bool) (f float64) { return f }

const pkg = "github.com/readyfx/readyfx/lifecycle/internal/fxcompat_test."

// The text comes from fx itself, so a change of its format shows here.
func dotOf(t *testing.T, options ...fx.Option) fx.DotGraph {
	t.Helper()
	var dot fx.DotGraph
	if err := fx.New(fx.NopLogger, fx.Populate(&dot), fx.Options(options...)).Err(); err != nil {
		t.Fatal(err)
	}
	return dot
}

var chain = fx.Provide(
	factory{}.newInt,
	fx.Annotate(newString, fx.ResultTags(`group:"words"`)),
	fx.Annotate(newBool, fx.ParamTags(`group:"words"`), fx.ResultTags(`name:"a \"b\""`)),
	fx.Annotate(newFloat, fx.ParamTags(`name:"a \"b\""`)))

func TestInputsFollowsNamesAndGroups(t *testing.T) {
	got := slices.Sorted(maps.Keys(fxcompat.Parse(dotOf(t, chain)).TransitiveInputs("float64").Functions))
	if want := []string{pkg + "factory.newInt", "reflect.makeFuncStub"}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestInputsLeavesOutOpaqueValues(t *testing.T) {
	got := fxcompat.Parse(dotOf(t, chain)).TransitiveInputs("float64", fxcompat.KeyOf(reflect.TypeFor[bool](), `a "b"`)).Keys
	if want := map[fxcompat.Key]bool{"float64": true}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestInputsFollowsEachPrivateConstructor(t *testing.T) {
	dot := dotOf(t,
		fx.Module("first", fx.Provide(fx.Private, factory{}.newInt), fx.Provide(newString)),
		fx.Module("second", fx.Provide(fx.Private, func() int { return 2 })))
	if got := fxcompat.Parse(dot).TransitiveInputs("string").Functions; !got[pkg+"factory.newInt"] {
		t.Errorf("got %v, which lacks the first module's constructor", got)
	}
}

func TestFunctionIsSpeltAsInAStackFrame(t *testing.T) {
	all := fxcompat.Parse(dotOf(t, chain, fx.Provide(nats.GetDefaultOptions))).Constructors
	dotted := all[slices.IndexFunc(all, func(c *fxcompat.Constructor) bool { return strings.HasSuffix(c.Package, "/nats.go") })]
	if got, want := dotted.Function(), runtime.FuncForPC(reflect.ValueOf(nats.GetDefaultOptions).Pointer()).Name(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := dotted.String(), "nats.go.GetDefaultOptions"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestParseIgnoresIndentation(t *testing.T) {
	dot := dotOf(t, chain)
	want := fxcompat.Parse(dot)
	for _, indent := range []string{"", "\n\t\t\t", "  "} {
		text := regexp.MustCompile(`(?m)^\s*`).ReplaceAllString(string(dot), indent)
		if got := fxcompat.Parse(fx.DotGraph(text)); len(got.Constructors) == 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("with indent %q: got %v, want %v", indent, got.Constructors, want.Constructors)
		}
	}
}

func TestParseKeepsNothingOfAnUnknownFormat(t *testing.T) {
	dot := string(dotOf(t, chain))
	for old, changed := range map[string]string{
		"subgraph ":    "cluster ",
		"constructor_": "function_",
		" -> ":         " -- ",
		`" [label=<`:   `":port [label=<`,
	} {
		g := fxcompat.Parse(fx.DotGraph(strings.ReplaceAll(dot, old, changed)))
		if len(g.Constructors) > 0 || len(g.TransitiveInputs("float64").Functions) > 0 {
			t.Errorf("with %q for %q: got %v, want no constructors", changed, old, g.Constructors)
		}
	}
}
