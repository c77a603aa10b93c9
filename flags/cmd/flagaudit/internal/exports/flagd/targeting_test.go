package flagd_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/flagd"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
)

var shorthand = strings.NewReplacer(
	"STAFF", `{"ends_with": [{"var": "email"}, "@example.com"]}`,
	"NOW", `{"var": "$flagd.timestamp"}`,
)

func withTargeting(rule, evaluators string) string {
	return shorthand.Replace(`{"$evaluators": {` + evaluators + `}, "flags": {"f": {
		"state": "ENABLED", "defaultVariant": "d", "targeting": ` + rule + `,
		"variants": {"a": "A", "alias": "A", "b": "B", "d": "D", "true": "T", "false": "F", "5": "five"}}}}`)
}

func TestTargeting(t *testing.T) {
	for _, c := range []struct{ rule, want string }{
		{`{}`, `one "D"`},
		{`null`, `one "D"`},
		{`{"if": [STAFF, "a", "b"]}`, `varies "B"`},
		{`{"if": [STAFF, "a"]}`, `varies "D"`},
		{`{"if": [STAFF, "a", STAFF, "b", null]}`, `varies "D"`},
		{`{"if": [STAFF, "d", {"if": [STAFF, "a", "b"]}]}`, `varies "B"`},
		{`{"if": [STAFF, "a", "alias"]}`, `one "A"`},
		{`{"if": [STAFF, "a", "nowhere"]}`, `varies null`},
		{`{"if": [STAFF, "nowhere", "a"]}`, `varies "A"`},
		{`{"if": [STAFF, 5, 5.0]}`, `one "five"`},
		{`{"if": [true, "a", "b"]}`, `one "A"`},
		{`{"if": [{"and": [false, STAFF]}, "a", "b"]}`, `one "B"`},
		{`{"if": [{"==": [1, 1]}, "a", "b"]}`, `one "A"`},
		{`{"if": [{"in": [{"var": "id"}, []]}, "a", "b"]}`, `one "B"`},
		{`{"if": [{"==": [{"var": "$flagd.flagKey"}, "f"]}, "a", "b"]}`, `one "A"`},
		{`{"!!": STAFF}`, `varies "F"`},
		{`{"or": [STAFF, {"==": [{"var": "id"}, 7]}]}`, `varies "F"`},
		// Without the attribute, ends_with yields null, which selects the default variant.
		{`STAFF`, `unknown`},
		{`{"or": [STAFF, STAFF]}`, `unknown`},
		{`{"ends_with": [{"var": "targetingKey"}, "@example.com"]}`, `varies "F"`},
		{`{"if": [{"var": "targetingKey"}, "a", "b"]}`, `one "A"`},
		{`{"if": [{"in": [{"var": "$flagd.flagKey"}, ["e", "f"]]}, "a", "b"]}`, `one "A"`},
		{`{"if": [{">": [NOW, "999"]}, "a", "b"]}`, `one "A"`},
		{`{"if": [{"<": [{"+": [null, 1]}, 5]}, "a", "alias"]}`, `caller`},
		{`{"if": [{"<": [{"+": [{"var": "load"}, 1]}, 5]}, "a", "alias"]}`, `unknown`},
		{`{"fractional": [["a", 9], [["b"], 1]]}`, `one "D"`},
		{`{"var": "colour"}`, `unknown`},

		{`{"if": [{"!": STAFF}, "a", "b"]}`, `unknown`},
		{`{"if": [{"!=": [{"var": "plan"}, "free"]}, "a", "b"]}`, `unknown`},
		{`{"if": [{"==": [{"var": ["plan", "free"]}, "free"]}, "a", "b"]}`, `unknown`},
		{`{"if": [{"!": STAFF}, "a", "alias"]}`, `one "A"`},
		{`{"if": [{"!": STAFF}, "a", STAFF, "b", "a"]}`, `varies "A"`},
		{`{"if": [{"and": [STAFF, {"!": STAFF}]}, "a", "b"]}`, `varies "B"`},
		{`{"if": [{"==": [{"fractional": [["x", 9], ["y", 1]]}, "x"]}, "a", "b"]}`, `unknown`},

		{`{"if": [{">": [NOW, 999]}, "a", "b"]}`, `one "A"`},
		{`{"if": [{"<=": [1001, NOW, 2000]}, "a", "b"]}`, `one "B"`},
		{`{"if": [{">": [NOW, {"var": "time"}]}, "a", "b"]}`, `unknown`},

		{`{"if": [{"$ref": "staff"}, "a", "b"]}`, `varies "B"`},
		{`{"if": [{"$ref": "again"}, "a", "b"]}`, `caller`},
		{`{"if": [{"$ref": "nowhere"}, "a", "b"]}`, `caller`},
		{`{"if": [{"in": [{"var": "id"}, {"$ref": "nowhere"}]}, "a", "b"]}`, `caller`},

		{`{"fractional": [["a", 30], ["b", 70]]}`, `varies "B"`},
		{`{"fractional": [{"var": "email"}, ["a", 2], ["b"]]}`, `unknown`},
		{`{"fractional": [{"var": "email"}, ["d", 2], ["b"]]}`, `varies "D"`},
		{`{"fractional": [{"var": "targetingKey"}, ["a", 2], ["b"]]}`, `varies "A"`},
		{`{"fractional": [["a", 30], ["b", 40], ["alias", 30]]}`, `varies "A"`},
		{`{"fractional": [["a"], ["b"]]}`, `unknown`},
		{`{"fractional": [["a", 100], ["b", 0], ["d", -5]]}`, `one "A"`},
		{`{"fractional": [["a", 0], ["b", 0]]}`, `one "D"`},
		{`{"fractional": [["a", 0.7], ["b", 0.3]]}`, `one "D"`},
		{`{"fractional": [["a", "7"], ["b", 3]]}`, `one "D"`},
		{`{"fractional": [[true, 9], [null, 1]]}`, `varies "T"`},
		{`{"fractional": ["constant", ["a", 9], ["b", 1]]}`, `unknown`},
		{`{"fractional": [7, ["a", 9], ["b", 1]]}`, `unknown`},
		{`{"fractional": [{"var": "$flagd.flagKey"}, ["a", 9], ["b", 1]]}`, `unknown`},
		{`{"fractional": [null, ["a", 9], ["b", 1]]}`, `one "D"`},
		{`{"fractional": [["a", {"var": "share"}], ["b", 1]]}`, `unknown`},
		{`{"fractional": [["a", {"var": "share"}], ["alias", 1]]}`, `one "A"`},
		{`{"fractional": [["a", {"-": [NOW, 900]}], ["b", {"-": [1010, NOW]}]]}`, `varies "A"`},
		{`{"fractional": [["a", 40], [{"fractional": [["b", 51], ["a", 49]]}, 60]]}`, `varies "A"`},
		{`{"fractional": [["a", 60], [{"var": "x"}, 40]]}`, `varies "A"`},
		{`{"fractional": [["a", 40], ["b", 35], [{"var": "x"}, 25]]}`, `unknown`},
		{`{"if": [STAFF, {"fractional": [["a"], ["b"]]}, null]}`, `varies "D"`},
		{`{"if": [STAFF, "a", {"fractional": [["a", 1], ["b", 9]]}]}`, `varies "B"`},
	} {
		text := withTargeting(c.rule, `"staff": STAFF, "again": {"$ref": "staff"}`)
		flags, err := readertest.Read(t, flagd.Format, text, exports.Options{Now: time.Unix(1000, 0)})
		if got := readertest.Describe(flags["f"].Outcome); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v, want %s", c.rule, got, err, c.want)
		}
	}
}

func TestAnEvaluatorCannotReferToAnother(t *testing.T) {
	doubling := `"r60": "a"`
	for i := range 60 {
		doubling += fmt.Sprintf(`, "r%d": {"if": [{"$ref": "r%d"}, {"$ref": "r%[2]d"}]}`, i, i+1)
	}
	for _, evaluators := range []string{doubling, `"r0": {"$ref": "r0"}`, `"r0": {"!": {"and": [{"$ref": "r0"}]}}`} {
		flags, err := readertest.Read(t, flagd.Format, withTargeting(`{"$ref": "r0"}`, evaluators), exports.Options{})
		if f := flags["f"]; err != nil || f.Serves != exports.ServesCaller || !strings.Contains(f.Invalid, "an evaluator refers to") {
			t.Errorf("%.50s: got %+v, %v", evaluators, f, err)
		}
	}
}

func TestManyFlagsShareALongList(t *testing.T) {
	var flags []string
	for i := range 200 {
		flags = append(flags, fmt.Sprintf(`"f%d": {"state": "ENABLED", "variants": {"true": 1, "false": 0}, "targeting": {"$ref": "beta"}}`, i))
	}
	text := `{"$evaluators": {"beta": {"in": [{"var": "id"}, [` + strings.Repeat("1,", 5000) + `1]]}}, "flags": {` + strings.Join(flags, ",") + `}}`
	read, err := readertest.Read(t, flagd.Format, text, exports.Options{})
	if got := readertest.Describe(read["f99"].Outcome); err != nil || got != "varies 0" {
		t.Errorf("got %s, %v", got, err)
	}
}
