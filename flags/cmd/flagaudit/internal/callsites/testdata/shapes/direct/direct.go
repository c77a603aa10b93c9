package direct

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
)

var (
	ctx = context.Background()
	ec  openfeature.EvaluationContext
	c   = openfeature.NewClient("")
)

type name string

const (
	prefix       = "shop."
	typed   name = "typed"
	retries      = 3
)

var (
	once    = "once"
	twice   = "twice"
	pointed = "pointed"
	linked  string
	late    string
)

func init() {
	late = "late"
	flag.StringVar(&pointed, "key", "", "")
}

func constants() {
	c.Boolean(ctx, prefix+"cart", !true, ec)      // want shop.cart boolean false
	c.Int(ctx, string(typed), int64(retries), ec) // want typed int 3
	c.Int(ctx, "wait", int64(2*time.Second), ec)  // want wait int 2000000000
	c.Float(ctx, "whole", 2, ec)                  // want whole float 2
	c.Int(ctx, "least", -1<<63, ec)               // want least int -9223372036854775808
	openfeature.NewClient("").
		Boolean(ctx, "chained", true, ec) // want chained boolean true
}

func variables(change bool) {
	twice = "again"
	c.Boolean(ctx, once, true, ec)    // want once boolean true
	c.Boolean(ctx, late, true, ec)    // want late boolean true
	c.Boolean(ctx, twice, true, ec)   // want ? boolean true ~ twice is assigned more than once
	c.Boolean(ctx, pointed, true, ec) // want ? boolean true ~ pointed may be changed
	c.Boolean(ctx, linked, true, ec)  // want ? boolean true ~ linker

	key, n := "local", int32(4)
	c.Int(ctx, prefix+key, int64(-n*2), ec)                          // want shop.local int -8
	c.Int(ctx, fmt.Sprintf("%s-%d", strings.ToUpper(key), n), 0, ec) // want LOCAL-4 int 0
	big := 300
	c.Int(ctx, "wraps", int64(int8(big)), ec) // want wraps int ? ~ converted to int8

	var first string
	first = "first"
	var off, maybe bool
	if change {
		maybe = true
	}
	c.Boolean(ctx, first, off, ec)           // want first boolean false
	c.Boolean(ctx, "maybe", maybe, ec)       // want maybe boolean ?
	c.String(ctx, "env", os.Getenv("X"), ec) // want env string ? ~ os.Getenv("X")
	for _, key := range os.Args {
		c.Boolean(ctx, key, false, ec) // want ? boolean false ~ ranges over os.Args
	}
}

type embedding struct{ *openfeature.Client }

type embeddingInterface struct{ openfeature.IClient }

func values(a embedding, b embeddingInterface) {
	a.Boolean(ctx, "embedded", true, ec) // want embedded boolean true
	b.Boolean(ctx, "embedded", true, ec) // want embedded boolean true
	get := c.StringValue
	get(ctx, "value", "v", ec)                             // want value string "v"
	(*openfeature.Client).Int(c, ctx, "expression", 1, ec) // want expression int 1
	expr := openfeature.IClient.Float
	expr(c, ctx, "expression", 1.5, ec)        // want expression float 1.5
	defer c.Boolean(ctx, "deferred", true, ec) // want deferred boolean true
	fmt.Println(c.Boolean)                     // want ? boolean ? ~ c.Boolean is used as a value
}

type query struct{}

func (query) String(context.Context, string, string, openfeature.EvaluationContext, ...openfeature.Option) string {
	return ""
}

type provider struct{}

func (provider) BooleanEvaluation(ctx context.Context, key string, def bool, _ openfeature.FlattenedContext) openfeature.Details {
	details, _ := c.BooleanValueDetails(ctx, key, def, ec)
	return details
}

func lookalikes(set *flag.FlagSet, p openfeature.FeatureProvider) {
	set.String("name", "x", "usage")
	query{}.String(ctx, "column", "", ec)
	p.BooleanEvaluation(ctx, "asked", true, nil)
}
