// Package unleash has some signatures of Unleash's SDK up to version 5, and none of its behaviour.
package unleash

type (
	Client        struct{}
	Context       struct{}
	Variant       struct{}
	FeatureOption func()
	VariantOption func()
)

func WithFallback(bool) FeatureOption                        { return nil }
func WithFallbackFunc(func() bool) FeatureOption             { return nil }
func WithContext(Context) FeatureOption                      { return nil }
func IsEnabled(string, ...FeatureOption) bool                { return false }
func (*Client) IsEnabled(string, ...FeatureOption) bool      { return false }
func (*Client) GetVariant(string, ...VariantOption) *Variant { return nil }
