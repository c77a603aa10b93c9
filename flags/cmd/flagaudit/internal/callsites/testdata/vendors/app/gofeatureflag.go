package app

import ffclient "github.com/thomaspoignant/go-feature-flag"

func goFeatureFlag(g *ffclient.GoFeatureFlag) float64 {
	ffclient.BoolVariation("a", nil, true)                   // want a boolean true = bool true
	ffclient.JSONVariation("b", nil, map[string]any{"n": 1}) // want b object {"n":1}
	details, err := g.Float64VariationDetails("c", nil, 0.5) // want c float 0.5 else 1.5
	if err != nil {
		return 1.5
	}
	return details.Value
}
