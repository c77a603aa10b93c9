package fxcompat

import (
	"fmt"
	"sync"

	"go.uber.org/fx"
)

// MissingType returns dig's private error for a type that nobody provides. If a
// constructor's error wraps it, an optional parameter gets the zero value, and
// only a required one fails. It is nil if this version of dig does not act so.
func MissingType() error { return missingType() }

var missingType = sync.OnceValue(func() error {
	return ifOptionalForgives(fx.New(fx.NopLogger, fx.Invoke(func(unprovided) {})).Err())
})

type unprovided struct{}

// ifOptionalForgives returns err if an optional parameter gets past a
// constructor that fails with it, and otherwise nil.
func ifOptionalForgives(err error) error {
	app := fx.New(fx.NopLogger,
		fx.Provide(func() (unprovided, error) { return unprovided{}, fmt.Errorf("wrapped: %w", err) }),
		fx.Invoke(fx.Annotate(func(unprovided) {}, fx.ParamTags(`optional:"true"`))))
	if app.Err() != nil {
		return nil
	}
	return err
}
