package objects

import (
	"context"
	"encoding/json"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
)

var (
	ctx = context.Background()
	ec  openfeature.EvaluationContext
	c   = openfeature.NewClient("")
)

type limits struct {
	Max    int    `json:"max"`
	Note   string `json:"note,omitempty"`
	Tags   []string
	hidden bool
}

type decoded struct{ Max int }

var (
	shared  = map[string]any{"a": 1}
	changed = map[string]any{"a": 1}
	handed  = map[string]any{"a": 1}
)

func defaults() map[string]any { return map[string]any{"on": true} }

func fill(m map[string]any) { m["b"] = 2 }

func f(data []byte) {
	c.Object(ctx, "k", []string{}, ec)                                             // want k object []
	c.Object(ctx, "k", map[string]int(nil), ec)                                    // want k object null
	c.Object(ctx, "k", "text", ec)                                                 // want k object "text"
	c.Object(ctx, "k", defaults(), ec)                                             // want k object {"on":true}
	c.Object(ctx, "k", shared, ec)                                                 // want k object {"a":1}
	c.Object(ctx, "k", map[string]any{"a": []any{9007199254740993, nil, 0.5}}, ec) // want k object {"a":[9007199254740993,null,0.5]}
	c.Object(ctx, "k", []map[int]bool{{1: true}}, ec)                              // want k object [{"1":true}]
	c.Object(ctx, "k", &limits{Max: 2}, ec)                                        // want k object {"Tags":null,"max":2}
	c.Object(ctx, "k", []any{time.Now()}, ec)                                      // want k object ? ~ time.Now()
	c.Object(ctx, "k", []byte{1}, ec)                                              // want k object ? ~ own JSON form

	changed["b"] = 2
	fill(handed)
	c.Object(ctx, "k", changed, ec) // want k object ? ~ contents of changed
	c.Object(ctx, "k", handed, ec)  // want k object ? ~ contents of handed

	d := &decoded{Max: 1}
	json.Unmarshal(data, d)
	c.Object(ctx, "k", d, ec)         // want k object ? ~ field Max
	c.Int(ctx, "k", int64(d.Max), ec) // want k int ? ~ field Max
}
