package flags

import (
	"context"
	"math"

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
	// other returns a value that differs from the given one.
	other func(T) T
}

func (k *kind[T]) fits(pin pinfile.Pin) bool {
	_, ok := k.pinValue(pin)
	return ok
}

var (
	booleans = scalar(openfeature.Boolean, openfeature.FeatureProvider.BooleanEvaluation, pinfile.Pin.Bool, true)
	texts    = scalar(openfeature.String, openfeature.FeatureProvider.StringEvaluation, pinfile.Pin.Text, probeKey)
	floats   = scalar(openfeature.Float, openfeature.FeatureProvider.FloatEvaluation, pinfile.Pin.Float, -math.MaxInt32)
	integers = scalar(openfeature.Int, openfeature.FeatureProvider.IntEvaluation, pinfile.Pin.Int, -math.MaxInt32)
	objects  = &kind[any]{
		flagType: openfeature.Object,
		evaluate: openfeature.FeatureProvider.ObjectEvaluation,
		pinValue: pinfile.Pin.Object,
		equal:    equalObjects,
		clone:    cloneObject,
		other:    func(any) any { return map[string]any{probeKey: true} },
	}
)

func scalar[T comparable](
	flagType openfeature.Type,
	evaluate func(openfeature.FeatureProvider, context.Context, string, T, openfeature.FlattenedContext) openfeature.GenericResolutionDetail[T],
	pinValue func(pinfile.Pin) (T, bool),
	unusual T,
) *kind[T] {
	return &kind[T]{
		flagType: flagType,
		evaluate: evaluate,
		pinValue: pinValue,
		equal:    func(a, b T) bool { return a == b },
		clone:    func(value T) T { return value },
		other: func(value T) (zero T) {
			if value == unusual {
				return zero
			}
			return unusual
		},
	}
}

// A request holds the arguments of one evaluation.
type request[T any] struct {
	kind         *kind[T]
	key          string
	defaultValue T
	attributes   openfeature.FlattenedContext
	domain       string
	question
}

// A question is what a history knows of a request.
type question struct {
	// asked numbers the requests in the order that they were made, from 1.
	asked uint64
	// context is the hash of the attributes, and anonymous is set if there are none.
	context   uint64
	anonymous bool
}
