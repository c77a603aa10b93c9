package unleash

import (
	"iter"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
)

type variant struct {
	Name    string `json:"name"`
	Weight  int    `json:"weight"`
	Payload struct {
		Value string `json:"value"`
	} `json:"payload"`
	Overrides []struct {
		Values []string `json:"values"`
	} `json:"overrides"`
}

// noVariant is the name of the variant that the client returns when there is none.
const noVariant = "disabled"

// draw divides the users among the variants.
func draw(variants []variant, users audience.Share) iter.Seq2[variant, audience.Share] {
	return func(yield func(variant, audience.Share) bool) {
		var total float64
		for _, v := range variants {
			total += float64(max(0, v.Weight))
		}
		if total == 0 && !yield(variant{Name: noVariant}, users) {
			return
		}
		for _, v := range variants {
			if v.Weight > 0 && !yield(v, users.Times(audience.Fraction(float64(v.Weight)/total))) {
				return
			}
			for _, override := range v.Overrides {
				if len(override.Values) > 0 && !yield(v, users.And(audience.Targeted())) {
					return
				}
			}
		}
	}
}
