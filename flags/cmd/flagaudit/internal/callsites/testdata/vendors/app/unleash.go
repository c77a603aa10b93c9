package app

import (
	"github.com/Unleash/unleash-client-go/v4"
	six "github.com/Unleash/unleash-go-sdk/v6"
)

func user() unleash.FeatureOption { return unleash.WithContext(unleash.Context{}) }

func enabled(key string, fallback bool) bool {
	return unleash.IsEnabled(key, user(), unleash.WithFallback(fallback))
}

func enabledInSix(key string, fallback bool) bool {
	return six.IsEnabled(key, six.FeatureOptions{Fallback: &fallback})
}

func pointer[T any](v T) *T { return &v }

func options(c *unleash.Client, more []unleash.FeatureOption) {
	unleash.IsEnabled("a")                               // want a boolean false = none
	c.IsEnabled("b", unleash.WithFallback(true), user()) // want b boolean true = bool true
	c.IsEnabled("c", unleash.WithFallbackFunc(nil))      // want c boolean ? ~ fallback option
	c.IsEnabled("d", more...)                            // want d boolean ? ~ options
	c.GetVariant("e")                                    // want e string null = none
	enabled("f", true)                                   // want f boolean true = bool true

	six.IsEnabled("g", six.FeatureOptions{})                                          // want g boolean false = none
	six.IsEnabled("h", six.FeatureOptions{Fallback: pointer(true)})                   // want h boolean true = bool true
	enabledInSix("i", true)                                                           // want i boolean true = bool true
	six.IsEnabled("j", six.FeatureOptions{FallbackFunc: func() bool { return true }}) // want j boolean ? ~ fallback option
}
