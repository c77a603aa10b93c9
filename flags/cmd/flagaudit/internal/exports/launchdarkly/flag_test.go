package launchdarkly

import (
	"fmt"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// entry is a member of "flags" that is on, with variations "a", "b", "c", "a" and null.
func entry(key, settings string) string {
	return fmt.Sprintf(`%q:{"on":true,"variations":["a","b","c","a",null],%s}`, key, settings)
}

func flagsOf(entries ...string) string { return `{"flags":{` + strings.Join(entries, ",") + `}}` }

func rollout(weights ...int) string {
	var buckets []string
	for i, weight := range weights {
		buckets = append(buckets, fmt.Sprintf(`{"variation":%d,"weight":%d}`, i, weight))
	}
	return `"rollout":{"variations":[` + strings.Join(buckets, ",") + `]}`
}

func split(weights ...int) string { return `"fallthrough":{` + rollout(weights...) + `}` }

// child serves "a" to the users for whom each parent serves its first variation, else "b".
func child(key string, parents ...string) string {
	var prerequisites []string
	for _, parent := range parents {
		prerequisites = append(prerequisites, fmt.Sprintf(`{"key":%q,"variation":0}`, parent))
	}
	return entry(key, toA+`,"offVariation":1,"prerequisites":[`+strings.Join(prerequisites, ",")+`]`)
}

const (
	toA     = `"fallthrough":{"variation":0}`
	narrow  = `{"attribute":"email","op":"endsWith","values":["@example.com"]}`
	negated = `{"attribute":"country","op":"in","values":["NO"],"negate":true}`
)

func ruled(clauses, serves string) string {
	return `"rules":[{"clauses":[` + clauses + `],` + serves + `}],`
}

func TestServing(t *testing.T) {
	const toB = `"variation":1`
	for name, c := range map[string]struct{ settings, want string }{
		"fallthrough":         {toA, `one "a"`},
		"no fallthrough":      {`"offVariation":0`, "caller"},
		"index too large":     {`"fallthrough":{"variation":5}`, "caller"},
		"index negative":      {`"fallthrough":{"variation":-2}`, "caller"},
		"null variation":      {`"fallthrough":{"variation":4}`, "caller"},
		"variation first":     {`"fallthrough":{"variation":2,` + rollout(100000) + `}`, `one "c"`},
		"empty rollout":       {split(), "caller"},
		"whole rollout":       {split(0, 100000, 0), `one "b"`},
		"largest share":       {split(30000, 40000, 30000), `varies "b"`},
		"tie":                 {split(50000, 50000), "unknown"},
		"remainder":           {split(60, 40), `varies "b"`},
		"past the whole":      {split(100000, 900000), `one "a"`},
		"equal values add up": {split(30000, 40000, 0, 30000), `varies "a"`},
		"target":              {`"targets":[{"values":["u"],"variation":1}],` + toA, `varies "a"`},
		"context target":      {`"contextTargets":[{"values":["u"],"variation":1}],` + toA, `varies "a"`},
		"empty target":        {`"contextTargets":[{"values":[],"variation":1}],` + toA, `one "a"`},
		"agreeing target":     {`"targets":[{"values":["u"],"variation":3}],` + toA, `one "a"`},
		"target alone":        {`"targets":[{"values":["u"],"variation":1}]`, "varies null"},
		"rule":                {ruled(narrow, toB) + toA, `varies "a"`},
		"rule with rollout":   {ruled(narrow, rollout(1, 99999)) + toA, `varies "a"`},
		"rule for everybody":  {ruled("", toB) + toA, `one "b"`},
		"disabled rule":       {ruled("", toB+`,"disabled":true`) + toA, `one "a"`},
		"negated rule":        {ruled(negated, toB) + toA, "unknown"},
		"rule on the kind":    {ruled(`{"attribute":"kind","op":"in","values":["user"]}`, toB) + toA, "unknown"},
		"negated and narrow":  {ruled(negated+","+narrow, toB) + toA, `varies "a"`},
		"negated, agreeing":   {ruled(negated, `"variation":0`) + toA, `one "a"`},
		"negated, same lead":  {ruled(negated, `"variation":0`) + split(80000, 20000), `varies "a"`},
	} {
		t.Run(name, func(t *testing.T) {
			readertest.WantOutcomes(t, reader.MustReadIn(t, flagsOf(entry("f", c.settings)), ""), map[string]string{"f": c.want})
		})
	}
}

func TestOff(t *testing.T) {
	flags := reader.MustReadIn(t, `{"flags":{
		"zero":{"on":false,"offVariation":0,"variations":[9007199254740993,2],"fallthrough":{"variation":1},
			"targets":[{"values":["u"],"variation":1}],"prerequisites":[{"key":"zero"}]},
		"null":{"offVariation":null,"variations":[true]},
		"absent":{"variations":[true],"fallthrough":{"variation":0}},
		"gone":{"deleted":true,"version":3}}}`, "")
	readertest.WantOutcomes(t, flags, map[string]string{"zero": "one 9007199254740993", "null": "caller", "absent": "caller"})
	if _, fits := flags["null"].For(flagvalue.String); fits {
		t.Error("a string call fits a flag with boolean variations")
	}
}

func TestSegments(t *testing.T) {
	in := func(key string) string { return `{"op":"segmentMatch","values":["` + key + `"]}` }
	segments := `{"segments":{
		"listed":{"included":["u"],"rules":[{"clauses":[` + narrow + `]}]},
		"abroad":{"rules":[{"clauses":[` + negated + `]}]},
		"nested":{"rules":[{"clauses":[` + in("abroad") + `,` + negated + `]}]},
		"both":{"rules":[{"clauses":[` + in("abroad") + `,` + in("listed") + `]}]},
		"loop":{"rules":[{"clauses":[` + in("loop") + `]}]}}}`
	for key, want := range map[string]string{
		"listed": `varies "a"`, "abroad": "unknown", "nested": "unknown", "both": `varies "a"`, "loop": "unknown",
	} {
		text := flagsOf(entry(key, ruled(in(key), `"variation":1`)+toA)) + "\n" + segments
		readertest.WantOutcomes(t, reader.MustReadIn(t, text, ""), map[string]string{key: want})
	}
}

func TestPrerequisites(t *testing.T) {
	needsP := `"offVariation":1,"prerequisites":[{"key":"p","variation":0}],`
	for name, c := range map[string]struct {
		entries []string
		want    string
	}{
		"met":                {[]string{child("f", "p"), entry("p", toA)}, `one "a"`},
		"missing":            {[]string{child("f", "p")}, `one "b"`},
		"deleted":            {[]string{child("f", "p"), `"p":{"deleted":true}`}, `one "b"`},
		"off":                {[]string{child("f", "p"), `"p":{"offVariation":0,"variations":["a"]}`}, `one "b"`},
		"same value only":    {[]string{child("f", "p"), entry("p", `"fallthrough":{"variation":3}`)}, `one "b"`},
		"met by off value":   {[]string{child("f", "p"), entry("p", `"offVariation":0,"prerequisites":[{"key":"x"}]`)}, `one "a"`},
		"no off variation":   {[]string{entry("f", toA+`,"prerequisites":[{"key":"x"}]`)}, "caller"},
		"no such index":      {[]string{entry("f", toA+`,"prerequisites":[{"key":"p","variation":-1}]`), entry("p", split())}, "caller"},
		"targets only":       {[]string{child("f", "p"), entry("p", `"targets":[{"values":["u"],"variation":0}]`)}, `varies "b"`},
		"most pass":          {[]string{child("f", "p"), entry("p", split(70000, 30000))}, `varies "a"`},
		"plurality passes":   {[]string{child("f", "p"), entry("p", split(40000, 30000, 30000))}, `varies "b"`},
		"rollouts multiply":  {[]string{entry("f", needsP+split(60000, 40000)), entry("p", split(60000, 40000))}, `varies "b"`},
		"overlap decides":    {[]string{child("f", "p", "q"), entry("p", split(60000, 40000)), child("q", "p")}, "unknown"},
		"unknown parent":     {[]string{child("f", "p"), entry("p", ruled(negated, `"variation":1`)+toA)}, "unknown"},
		"own cycle":          {[]string{child("f", "f")}, "caller"},
		"cycle":              {[]string{child("f", "p"), child("p", "f")}, "caller"},
		"above a cycle":      {[]string{child("f", "a"), child("a", "b"), child("b", "a")}, "caller"},
		"cycle not reached":  {[]string{child("f", "x", "f")}, `one "b"`},
		"cycle broken":       {[]string{child("f", "p"), `"p":{"variations":[1],"prerequisites":[{"key":"f"}]}`}, `one "b"`},
		"cycle for some":     {[]string{child("f", "a"), child("a", "p", "f"), entry("p", split(10000, 90000))}, "unknown"},
		"filter above cycle": {[]string{child("a", "p", "f"), child("f", "f"), entry("p", split(10000, 90000))}, "caller"},
	} {
		if got := readertest.Describe(reader.MustReadIn(t, flagsOf(c.entries...), "")["f"].Outcome); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// Each flag needs the next two, so the paths to the last are beyond counting.
func TestLongChain(t *testing.T) {
	const length = 5000
	key := func(i int) string { return fmt.Sprintf("f%04d", min(i, length)) }
	var entries []string
	for i := range length {
		entries = append(entries, child(key(i), key(i+1), key(i+2)))
	}
	for last, want := range map[string]string{entry(key(length), toA): `one "a"`, child(key(length), key(0)): "caller"} {
		for key, f := range reader.MustReadIn(t, flagsOf(append(entries, last)...), "") {
			if got := readertest.Describe(f.Outcome); got != want {
				t.Fatalf("%s: got %s, want %s", key, got, want)
			}
		}
	}
}
