package flags

import (
	"context"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/flags/internal/pinfile"
)

const kindCount = int(openfeature.Object) + 1

// A kind holds what differs between OpenFeature's five flag types.
type kind[T any] struct {
	flagType openfeature.Type
	evaluate func(openfeature.FeatureProvider, context.Context, string, T, openfeature.FlattenedContext) openfeature.GenericResolutionDetail[T]
	pinValue func(pinfile.Pin) (T, bool)
	equal    func(a, b T) bool
	clone    func(T) T
}

var (
	booleans = scalar(openfeature.Boolean, openfeature.FeatureProvider.BooleanEvaluation, pinfile.Pin.Bool)
	texts    = scalar(openfeature.String, openfeature.FeatureProvider.StringEvaluation, pinfile.Pin.Text)
	floats   = scalar(openfeature.Float, openfeature.FeatureProvider.FloatEvaluation, pinfile.Pin.Float)
	integers = scalar(openfeature.Int, openfeature.FeatureProvider.IntEvaluation, pinfile.Pin.Int)
	objects  = &kind[any]{
		flagType: openfeature.Object,
		evaluate: openfeature.FeatureProvider.ObjectEvaluation,
		pinValue: pinfile.Pin.Object,
		equal:    equalObjects,
		clone:    cloneObject,
	}
)

func scalar[T comparable](
	flagType openfeature.Type,
	evaluate func(openfeature.FeatureProvider, context.Context, string, T, openfeature.FlattenedContext) openfeature.GenericResolutionDetail[T],
	pinValue func(pinfile.Pin) (T, bool),
) *kind[T] {
	return &kind[T]{
		flagType: flagType,
		evaluate: evaluate,
		pinValue: pinValue,
		equal:    func(a, b T) bool { return a == b },
		clone:    func(value T) T { return value },
	}
}

// A request holds the arguments of one evaluation.
type request[T any] struct {
	kind         *kind[T]
	key          string
	defaultValue T
	attributes   openfeature.FlattenedContext
	domain       string
}
