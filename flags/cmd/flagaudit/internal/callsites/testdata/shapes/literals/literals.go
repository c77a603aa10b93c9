package literals

import (
	"context"
	"fmt"

	"github.com/open-feature/go-sdk/openfeature"
)

var (
	ctx = context.Background()
	ec  openfeature.EvaluationContext
	c   = openfeature.NewClient("")
)

const (
	private int32 = 5
	shared        = 6
	printed       = 7
	doubled       = 8
)

const (
	repeated = 9
	_
)

var variable = "v"

func narrow(key string, def int8) { c.Int(ctx, key, int64(def), ec) }

func fixed(key string) { c.Boolean(ctx, key, false, ec) }

func both(def int64) {
	c.Int(ctx, "both", def, ec)           // want both int 1 = none
	c.Int(ctx, "both-doubled", def*2, ec) // want both-doubled int 2 = none
}

func oneKey(def bool) {
	c.Boolean(ctx, "one", def, ec) // want one boolean false = bool false | one boolean true = none
}

type spec struct {
	key string
	def bool
}

func (s spec) on() { c.Boolean(ctx, s.key, s.def, ec) }

func f() {
	c.Boolean(ctx, "inline", true, ec)               // want inline boolean true = bool true
	c.Float(ctx, "negative", -1.5, ec)               // want negative float -1.5 = float64 -1.5
	c.Object(ctx, "map", map[string]any{"a": 1}, ec) // want map object {"a":1} = map[string]any map[string]any{"a": 1}
	c.Object(ctx, "nil", nil, ec)                    // want nil object null = any nil
	c.Object(ctx, "strings", []string{"a"}, ec)      // want strings object ["a"] = none
	c.Int(ctx, "private", int64(private), ec)        // want private int 5 = int32 5
	c.Int(ctx, "private", int64(private), ec)        // want private int 5 = int32 5
	c.String(ctx, "variable", variable, ec)          // want variable string "v" = string "v"
	narrow("narrow", 4)                              // want narrow int 4 = int8 4
	spec{key: "field", def: true}.on()               // want field boolean true = bool true
	spec{key: "omitted"}.on()                        // want omitted boolean false = none

	c.Int(ctx, "shared-a", shared, ec) // want shared-a int 6 = none
	c.Int(ctx, "shared-b", shared, ec) // want shared-b int 6 = none
	c.Int(ctx, "printed", printed, ec) // want printed int 7 = none
	fmt.Println(printed)
	c.Int(ctx, "doubled", 2*doubled, ec) // want doubled int 16 = none
	c.Int(ctx, "repeated", repeated, ec) // want repeated int 9 = none
	fixed("fixed-a")                     // want fixed-a boolean false = none
	fixed("fixed-b")                     // want fixed-b boolean false = none
	both(1)
	oneKey(false)
	oneKey(true)
	oneKey(true)
}
