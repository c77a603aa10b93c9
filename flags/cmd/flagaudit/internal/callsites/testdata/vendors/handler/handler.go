package handler

import "github.com/Flagsmith/flagsmith-go-client/v4"

var option = flagsmith.WithDefaultHandler(nil)

func evaluate(flags flagsmith.Flags) {
	flags.IsFeatureEnabled("a") // want a boolean ? ~ WithDefaultHandler
}
