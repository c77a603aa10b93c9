package exports_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

var (
	a, b    = exports.One("a"), exports.One("b")
	caller  = exports.Caller()
	unknown = exports.Unknown("why")
)

func varies(v flagvalue.Value) exports.Outcome {
	return exports.Outcome{Serves: exports.ServesVaries, Value: v}
}

func number(text string) exports.Outcome { return exports.One(json.Number(text)) }

func TestExcept(t *testing.T) {
	for name, c := range map[string]struct{ got, want exports.Outcome }{
		"nobody targeted":        {a.Except(), a},
		"all agree":              {a.Except(a, a), a},
		"two spellings":          {number("2").Except(number("2.0")), number("2")},
		"another value":          {a.Except(a, b), varies("a")},
		"some get their default": {a.Except(caller), varies("a")},
		"most get their default": {caller.Except(a), varies(nil)},
		"null is the default":    {exports.One(nil).Except(caller), caller},
		"a branch varies":        {a.Except(varies("a")), varies("a")},
		"a branch is unknown":    {a.Except(unknown), varies("a")},
		"the rest is unknown":    {unknown.Except(a), unknown},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, c.got, c.want)
		}
	}
}

func TestSplit(t *testing.T) {
	type shares = []exports.Share
	of := func(weight float64, outcome exports.Outcome) exports.Share {
		return exports.Share{Outcome: outcome, Weight: weight}
	}
	tie := exports.Unknown("its rollout has no largest share")
	for name, c := range map[string]struct {
		shares shares
		want   exports.Outcome
	}{
		"no weight":           {shares{of(0, a), of(-1, b)}, caller},
		"one reachable":       {shares{of(0, a), of(5, b)}, b},
		"largest":             {shares{of(30, a), of(70, b)}, varies("b")},
		"equal values add up": {shares{of(30, number("2")), of(40, b), of(30, number("2.0"))}, varies(json.Number("2"))},
		"tie":                 {shares{of(1, a), of(1, b)}, tie},
		"tie after rounding":  {shares{of(0.1, a), of(0.2, a), of(0.3, b)}, tie},
		"most get no value":   {shares{of(1, a), of(2, caller)}, varies(nil)},
	} {
		if got := exports.Split(c.shares, caller); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestFor(t *testing.T) {
	byType := exports.Flag{Outcome: a, ByType: map[flagvalue.Type]exports.Outcome{flagvalue.Int: number("1")}}
	typed := exports.Flag{Outcome: unknown, Variants: []flagvalue.Value{"a"}}
	for name, c := range map[string]struct {
		flag exports.Flag
		as   flagvalue.Type
		want exports.Outcome
		fits bool
	}{
		"own type":           {exports.Flag{Outcome: a}, flagvalue.String, a, true},
		"other type":         {exports.Flag{Outcome: a}, flagvalue.Boolean, caller, false},
		"integer as a float": {exports.Flag{Outcome: number("1")}, flagvalue.Float, number("1"), true},
		"variant's type":     {typed, flagvalue.String, unknown, true},
		"no variant's type":  {typed, flagvalue.Int, caller, false},
		"type not known":     {exports.Flag{Outcome: caller}, flagvalue.Object, caller, true},
		"derived type":       {byType, flagvalue.Int, number("1"), true},
		"type not derived":   {byType, flagvalue.String, caller, false},
	} {
		if got, fits := c.flag.For(c.as); got != c.want || fits != c.fits {
			t.Errorf("%s: got %+v, %v, want %+v, %v", name, got, fits, c.want, c.fits)
		}
	}
}

func TestChoose(t *testing.T) {
	for _, c := range []struct{ chosen, held, want, refusal string }{
		{held: "a a", want: "a"},
		{chosen: "b", held: "a b", want: "b"},
		{held: "b a", refusal: `["a" "b"]: choose one with`},
		{chosen: "c", held: "a", refusal: `"c", only ["a"]`},
		{refusal: "it holds no"},
	} {
		for _, choose := range []func([]string) (string, error){
			exports.Options{Environment: c.chosen}.ChooseEnvironment,
			exports.Options{FlagSet: c.chosen}.ChooseFlagSet,
		} {
			got, err := choose(strings.Fields(c.held))
			if got != c.want || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%+v: got %q, %v", c, got, err)
			}
		}
	}
}
