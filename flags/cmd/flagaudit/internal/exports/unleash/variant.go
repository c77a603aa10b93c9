package unleash

import (
	"iter"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
)

type variant struct {
	Name   string `json:"name"`
	Weight int    `json:"weight"`
	// Stickiness is the field that is hashed. That of the first variant counts for all.
	Stickiness string `json:"stickiness"`
	Payload    struct {
		Value string `json:"value"`
	} `json:"payload"`
	Overrides []struct {
		Field  string          `json:"contextName"`
		Values []document.Text `json:"values"`
	} `json:"overrides"`
}

// noVariant is the name of the variant that the client returns when there is none.
const noVariant = "disabled"

// bucket returns the users who draw a variant with that fraction of the weights.
func bucket(stickiness string, fraction float64) audience.Share {
	if stickiness == "" || stickiness == "default" || stickiness == "random" {
		return audience.Fraction(fraction)
	}
	return audience.Bucket(stickiness, fraction)
}

// draw divides the users among the variants. An override comes before the weights.
func (ctx context) draw(variants []variant, all audience.Share) iter.Seq2[variant, audience.Share] {
	return func(yield func(variant, audience.Share) bool) {
		var total float64
		users := all
		for _, v := range variants {
			total += float64(max(0, v.Weight))
			for _, override := range v.Overrides {
				matching := ctx.meeting(constraint{Field: override.Field, Operator: "IN", Values: override.Values})
				if !yield(v, users.And(matching)) {
					return
				}
				users = users.And(matching.Not())
			}
		}
		if total == 0 && !yield(variant{Name: noVariant}, users) {
			return
		}
		for _, v := range variants {
			if v.Weight > 0 && !yield(v, users.Times(bucket(variants[0].Stickiness, float64(v.Weight)/total))) {
				return
			}
		}
	}
}
