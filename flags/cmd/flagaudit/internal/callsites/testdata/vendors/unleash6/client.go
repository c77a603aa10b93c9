// Package unleash has some signatures of version 6 of Unleash's SDK, and none of its behaviour.
package unleash

type FeatureOptions struct {
	Ctx          struct{ UserID string }
	Fallback     *bool
	FallbackFunc func() bool
}

func IsEnabled(string, FeatureOptions) bool { return false }
