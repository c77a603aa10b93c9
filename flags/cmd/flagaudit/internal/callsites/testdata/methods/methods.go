package methods

import (
	"context"

	"github.com/open-feature/go-sdk/openfeature"
)

var (
	ctx = context.Background()
	ec  openfeature.EvaluationContext
	c   = openfeature.NewClient("")
)

func onClient() {
	c.Boolean(ctx, "k", true, ec)                     // want k boolean true
	c.BooleanValue(ctx, "k", true, ec)                // want k boolean true
	c.BooleanValueDetails(ctx, "k", true, ec)         // want k boolean true
	c.String(ctx, "k", "s", ec)                       // want k string "s"
	c.StringValue(ctx, "k", "s", ec)                  // want k string "s"
	c.StringValueDetails(ctx, "k", "s", ec)           // want k string "s"
	c.Int(ctx, "k", 9007199254740993, ec)             // want k int 9007199254740993
	c.IntValue(ctx, "k", 9007199254740993, ec)        // want k int 9007199254740993
	c.IntValueDetails(ctx, "k", 9007199254740993, ec) // want k int 9007199254740993
	c.Float(ctx, "k", 0.1, ec)                        // want k float 0.1
	c.FloatValue(ctx, "k", 0.1, ec)                   // want k float 0.1
	c.FloatValueDetails(ctx, "k", 0.1, ec)            // want k float 0.1
	c.Object(ctx, "k", nil, ec)                       // want k object null
	c.ObjectValue(ctx, "k", nil, ec)                  // want k object null
	c.ObjectValueDetails(ctx, "k", nil, ec)           // want k object null
}

func onInterface(i openfeature.IClient) {
	i.Boolean(ctx, "k", true, ec)                     // want k boolean true
	i.BooleanValue(ctx, "k", true, ec)                // want k boolean true
	i.BooleanValueDetails(ctx, "k", true, ec)         // want k boolean true
	i.String(ctx, "k", "s", ec)                       // want k string "s"
	i.StringValue(ctx, "k", "s", ec)                  // want k string "s"
	i.StringValueDetails(ctx, "k", "s", ec)           // want k string "s"
	i.Int(ctx, "k", 9007199254740993, ec)             // want k int 9007199254740993
	i.IntValue(ctx, "k", 9007199254740993, ec)        // want k int 9007199254740993
	i.IntValueDetails(ctx, "k", 9007199254740993, ec) // want k int 9007199254740993
	i.Float(ctx, "k", 0.1, ec)                        // want k float 0.1
	i.FloatValue(ctx, "k", 0.1, ec)                   // want k float 0.1
	i.FloatValueDetails(ctx, "k", 0.1, ec)            // want k float 0.1
	i.Object(ctx, "k", nil, ec)                       // want k object null
	i.ObjectValue(ctx, "k", nil, ec)                  // want k object null
	i.ObjectValueDetails(ctx, "k", nil, ec)           // want k object null
}
