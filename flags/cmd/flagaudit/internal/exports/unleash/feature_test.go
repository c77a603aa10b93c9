package unleash

import (
	"fmt"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

const (
	forAll   = `{"name":"default"}`
	byUser   = `{"contextName":"userId","operator":"IN","values":["7"]}`
	notUser  = `{"contextName":"userId","operator":"NOT_IN","values":["7"]}`
	onlyUser = `{"name":"default","constraints":[` + byUser + `]}`
)

// client is an answer of the client API. Segment 1 is narrow, 2 negated and 3 unconstrained.
func client(features ...string) string {
	return `{"version":2,"features":[` + strings.Join(features, ",") + `],
		"segments":[{"id":1,"constraints":[` + byUser + `]},{"id":2,"constraints":[` + notUser + `]},{"id":3}]}`
}

func enabled(name, strategies string, fields ...string) string {
	return fmt.Sprintf(`{"name":%q,"enabled":true,%s}`, name, strings.Join(append(fields, `"strategies":[`+strategies+`]`), ","))
}

func flexible(percentage, stickiness string, fields ...string) string {
	parameters := fmt.Sprintf(`"parameters":{"rollout":%s,"stickiness":%q,"groupId":"g"}`, percentage, stickiness)
	return `{"name":"flexibleRollout",` + strings.Join(append(fields, parameters), ",") + `}`
}

func constrained(constraints string) string {
	return `{"name":"default","constraints":[` + constraints + `]}`
}

// carrying is a variant that is named after its payload.
func carrying(text string, weight int) string {
	return fmt.Sprintf(`{"name":%q,"weight":%d,"payload":{"type":"string","value":%[1]q}}`, text, weight)
}

func variants(list ...string) string { return `"variants":[` + strings.Join(list, ",") + `]` }

func TestStrategies(t *testing.T) {
	for name, c := range map[string]struct{ strategies, want string }{
		"none":                {"", "one true"},
		"default":             {forAll, "one true"},
		"any one is enough":   {onlyUser + "," + forAll, "one true"},
		"disabled":            {`{"name":"default","disabled":true},` + onlyUser, "varies false"},
		"all disabled":        {`{"name":"userWithId","disabled":true}`, "one true"},
		"100 as text":         {flexible(`"100"`, "default"), "one true"},
		"100 at random":       {flexible("100", "random"), "one true"},
		"0":                   {flexible("0", "default"), "one false"},
		"less than a bucket":  {flexible("0.5", "default"), "one false"},
		"not a number":        {flexible(`"all"`, "default"), "one false"},
		"49":                  {flexible("49", "default"), "varies false"},
		"50":                  {flexible("50", "default"), "varies false"},
		"50, sticky":          {flexible("50", "tenant"), "varies false"},
		"two of at most half": {flexible("25", "default") + "," + flexible("25", "random"), "varies false"},
		"51":                  {flexible("51", ""), "varies true"},
		"two small":           {flexible("20", "default") + "," + flexible("20", "random"), "varies false"},
		"two that may add up": {flexible("40", "default") + "," + flexible("40", "random"), "unknown"},
		"sticky, large":       {flexible("100", "tenant"), "unknown"},
		"sticky, small":       {flexible("10", "tenant"), "varies false"},
		"old random":          {`{"name":"gradualRolloutRandom","parameters":{"percentage":"80"}}`, "varies true"},
		"old by user":         {`{"name":"gradualRolloutUserId","parameters":{"percentage":"80"}}`, "unknown"},
		"old by session":      {`{"name":"gradualRolloutSessionId","parameters":{"percentage":"8"}}`, "varies false"},
		"listed users":        {`{"name":"userWithId","parameters":{"userIds":"7"}}`, "varies false"},
		"custom":              {`{"name":"byPlan"}`, "unknown"},
		"custom, outdone":     {`{"name":"byPlan"},` + flexible("60", "default"), "varies true"},
		"constraint":          {onlyUser, "varies false"},
		"negated":             {constrained(notUser), "unknown"},
		"inverted":            {constrained(`{"contextName":"email","operator":"STR_CONTAINS","values":["@example.com"],"inverted":true}`), "unknown"},
		"negated twice":       {constrained(`{"contextName":"userId","operator":"NOT_IN","values":["7"],"inverted":true}`), "varies false"},
		"negated and narrow":  {constrained(notUser + "," + byUser), "varies false"},
		"date":                {constrained(`{"operator":"DATE_AFTER","value":"2030-01-01T00:00:00Z"}`), "unknown"},
		"environment":         {constrained(`{"contextName":"environment","operator":"IN","values":["prod"]}`), "unknown"},
		"narrow segment":      {`{"name":"default","segments":[2,1]}`, "varies false"},
		"negated segment":     {`{"name":"default","segments":[2]}`, "unknown"},
		"open segment":        {`{"name":"default","segments":[3]}`, "one true"},
		"missing segment":     {`{"name":"default","segments":[9]},` + forAll, "one false"},
		"variants, no group":  {`{"name":"default",` + variants(carrying("a", 1)) + `}`, "one false"},
	} {
		t.Run(name, func(t *testing.T) {
			readertest.WantOutcomes(t, reader.MustReadIn(t, client(enabled("f", c.strategies)), ""), map[string]string{"f": c.want})
		})
	}
}

func TestCallTypes(t *testing.T) {
	const overriding = `{"name":"o","weight":0,"payload":{"value":"b"},"overrides":[{"contextName":"userId","values":["7"]}]}`
	a, b := variants(carrying("a", 1)), variants(carrying("b", 1))
	with := func(list ...string) string { return enabled("f", "", variants(list...)) }
	// An empty want is a type mismatch.
	for name, c := range map[string]struct{ feature, boolean, text, integer, float string }{
		"off":            {`{"name":"f","enabled":false,` + a + `}`, "one false", "caller", "caller", "caller"},
		"no variant":     {with(), "one true", "caller", "caller", "caller"},
		"no weight":      {with(carrying("a", 0)), "one true", "caller", "caller", "caller"},
		"named disabled": {with(carrying("disabled", 1)), "one true", "caller", "caller", "caller"},
		"no payload":     {with(`{"name":"v","weight":1}`), "one true", `one ""`, "", ""},
		"JSON is text":   {with(carrying("[1]", 1)), "one true", `one "[1]"`, "", ""},
		"large integer":  {with(carrying("9007199254740993", 1)), "one true", `one "9007199254740993"`, "one 9007199254740993", "one 9007199254740992"},
		"fraction":       {with(carrying(".5", 1)), "one true", `one ".5"`, "", "one 0.5"},
		"infinite":       {with(carrying("Inf", 1)), "one true", `one "Inf"`, "", "unknown"},
		"two spellings":  {with(carrying("+7", 1), carrying("07", 1)), "one true", "unknown", "one 7", "one 7"},
		"few parse":      {with(carrying("a", 3), carrying("7", 1)), "one true", `varies "a"`, "varies null", "varies null"},
		"override":       {with(carrying("a", 1), overriding), "one true", `varies "a"`, "", ""},
		"strategy first": {enabled("f", flexible("100", "default", b), a), "one true", `one "b"`, "", ""},
		"first match":    {enabled("f", flexible("10", "default", b)+","+forAll, a), "one true", `varies "a"`, "", ""},
		"targeted":       {enabled("f", onlyUser, a), "varies false", "varies null", "", ""},
		"half":           {enabled("f", flexible("50", "default"), a), "varies false", "unknown", "", ""},
		"off is largest": {enabled("f", flexible("60", "default"), variants(carrying("a", 1), carrying("b", 1))), "varies true", "varies null", "", ""},
	} {
		f := reader.MustReadIn(t, client(c.feature), "")["f"]
		for callType, want := range map[flagvalue.Type]string{
			flagvalue.Boolean: c.boolean, flagvalue.String: c.text, flagvalue.Object: c.text, flagvalue.Int: c.integer, flagvalue.Float: c.float,
		} {
			got := ""
			if outcome, fits := f.For(callType); fits {
				got = readertest.Describe(outcome)
			}
			if got != want {
				t.Errorf("%s as %s: got %q, want %q", name, callType, got, want)
			}
		}
	}
}

func TestDependencies(t *testing.T) {
	parents := []string{
		enabled("on", forAll),
		`{"name":"off","enabled":false}`,
		enabled("most", flexible("80", "default")),
		enabled("few", onlyUser),
		enabled("split", flexible("100", "default", variants(carrying("a", 3), carrying("b", 1)))),
		enabled("middle", forAll, `"dependencies":[{"feature":"on"}]`),
	}
	for dependencies, want := range map[string]string{
		`{"feature":"on"}`:                         "one true",
		`{"feature":"off"}`:                        "one false",
		`{"feature":"on","enabled":false}`:         "one false",
		`{"feature":"off","enabled":false}`:        "one true",
		`{"feature":"on"},{"feature":"off"}`:       "one false",
		`{"feature":"missing","enabled":false}`:    "one false",
		`{"feature":"middle"}`:                     "one false",
		`{"feature":"f"}`:                          "one false",
		`{"feature":"most"}`:                       "varies true",
		`{"feature":"few"}`:                        "varies false",
		`{"feature":"few","enabled":false}`:        "varies true",
		`{"feature":"split","variants":["a"]}`:     "varies true",
		`{"feature":"split","variants":["b","b"]}`: "varies false",
		`{"feature":"split","variants":["a","b"]}`: "one true",
		`{"feature":"split","variants":["c"]}`:     "one false",
		`{"feature":"on","variants":["c"]}`:        "one true",
	} {
		child := enabled("f", forAll, `"dependencies":[`+dependencies+`]`)
		if got := readertest.Describe(reader.MustReadIn(t, client(append(parents, child)...), "")["f"].Outcome); got != want {
			t.Errorf("%s: got %s, want %s", dependencies, got, want)
		}
	}
}
