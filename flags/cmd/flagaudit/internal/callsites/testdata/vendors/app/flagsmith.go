package app

import "github.com/Flagsmith/flagsmith-go-client/v4"

func flagsmithFlags(flags flagsmith.Flags) {
	flags.IsFeatureEnabled("a") // want a boolean false = none
	flags.GetFeatureValue("b")  // want b object null = none
	flags.GetFlag("c")          // want c ? null ~ type
}
