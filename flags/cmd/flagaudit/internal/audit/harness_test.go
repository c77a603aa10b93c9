package audit_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

type sites = []callsites.Site

func value(text string) flagvalue.Value {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var v flagvalue.Value
	if err := decoder.Decode(&v); err != nil {
		panic(err)
	}
	return v
}

// call is a site of the key "k", whose type is that of its default.
func call(defaultJSON string) callsites.Site {
	v := value(defaultJSON)
	return callsites.Site{Key: "k", KeyKnown: true, Type: flagvalue.TypeOf(v), Default: v, DefaultKnown: true}
}

func noDefault(t flagvalue.Type) callsites.Site {
	return callsites.Site{Key: "k", KeyKnown: true, Type: t, Unresolved: "from a field"}
}

func dynamic() callsites.Site {
	return callsites.Site{Type: flagvalue.Boolean, Unresolved: "from a request"}
}

func ignored(site callsites.Site) callsites.Site {
	site.Ignored = "for a reason"
	return site
}

// onError is a call with a second fallback, which is unresolved if it is empty.
func onError(defaultJSON, secondJSON string) callsites.Site {
	site, second := call(defaultJSON), callsites.SecondFallback{File: "a.go", Line: 9, Unresolved: "it gives up"}
	if secondJSON != "" {
		second.Value, second.Unresolved = value(secondJSON), ""
	}
	site.OnError = []callsites.SecondFallback{second}
	return site
}

// withoutClient is a call that the code skips, for another value, if its client is not ready.
func withoutClient(defaultJSON, secondJSON string) callsites.Site {
	site := onError(defaultJSON, secondJSON)
	site.OnError[0].Skipped = true
	return site
}

func noModule(site callsites.Site) callsites.Site {
	site.NoModule = true
	return site
}

func vendor(site callsites.Site, reads callsites.Reading) callsites.Site {
	site.Vendor, site.Reads = "Acme", reads
	return site
}

func one(text string) *exports.Flag { return &exports.Flag{Outcome: exports.One(value(text))} }

func mostly(text string) *exports.Flag {
	return &exports.Flag{Outcome: exports.Outcome{Serves: exports.ServesVaries, Value: value(text)}}
}

var (
	disabled = &exports.Flag{Outcome: exports.Caller()}
	tie      = &exports.Flag{Outcome: exports.Unknown("a tie")}
	byType   = &exports.Flag{Outcome: exports.One(true), ByType: map[flagvalue.Type]exports.Outcome{
		flagvalue.Boolean: exports.One(true),
		flagvalue.String:  exports.One("blue"),
	}}
	// Unleash gives an object call the payload's text, and without a variant the default.
	textPayload = &exports.Flag{Outcome: exports.One(true), ByType: map[flagvalue.Type]exports.Outcome{
		flagvalue.Boolean: exports.One(true),
		flagvalue.Object:  exports.One("[1]"),
	}}
	noVariant = &exports.Flag{Outcome: exports.One(true), ByType: map[flagvalue.Type]exports.Outcome{
		flagvalue.Boolean: exports.One(true),
		flagvalue.String:  exports.Caller(),
	}}
)

// input puts the sites on lines 1, 2, … of a.go and the pin of "k" on line 2 of
// pins.json. A further flag and its site are in order, and ensure an overlap.
func input(t *testing.T, given sites, flag *exports.Flag, pin string) audit.Input {
	t.Helper()
	in := audit.Input{Source: "export", Production: exports.Flags{"anchor": *disabled}}
	anchor := call("true")
	anchor.Key = "anchor"
	in.Sites = append(append(in.Sites, given...), anchor)
	for i := range in.Sites {
		in.Sites[i].File, in.Sites[i].Line = "a.go", i+1
	}
	if flag != nil {
		in.Production["k"] = *flag
	}
	if pin != "" {
		var err error
		if in.Pins, err = audit.ParsePins("pins.json", []byte(`{"version": 1, "flags": {`+"\n"+`"k": `+pin+`}}`)); err != nil {
			t.Fatal(err)
		}
	}
	return in
}

func check(t *testing.T, in audit.Input, strict bool) audit.Result {
	t.Helper()
	result, err := audit.Check(in, strict)
	if err != nil {
		t.Fatal(err)
	}
	return result
}
