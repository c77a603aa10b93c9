// Package ffclient has some signatures of GO Feature Flag's SDK, and none of its behaviour.
package ffclient

type (
	Context       interface{}
	GoFeatureFlag struct{}
	Result[T any] struct{ Value T }
)

func BoolVariation(string, Context, bool) (v bool, err error)                     { return }
func JSONVariation(string, Context, map[string]any) (v map[string]any, err error) { return }
func (*GoFeatureFlag) Float64VariationDetails(string, Context, float64) (r Result[float64], err error) {
	return
}
