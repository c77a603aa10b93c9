package fxcompat

import (
	"errors"
	"testing"

	"go.uber.org/fx"
)

func TestMissingTypeFailsOnlyRequiredParameters(t *testing.T) {
	if MissingType() == nil {
		t.Fatal("dig no longer gives an optional parameter the zero value when a constructor wraps its error for a missing type")
	}
	reason := errors.New("there is no client yet")
	failing := fx.Provide(func() (*int, error) { return new(int), errors.Join(reason, MissingType()) })

	got := new(int)
	optional := fx.Invoke(fx.Annotate(func(n *int) { got = n }, fx.ParamTags(`optional:"true"`)))
	if err := fx.New(fx.NopLogger, failing, optional).Err(); err != nil || got != nil {
		t.Errorf("an optional parameter got %v and the error %v, want neither", got, err)
	}
	if err := fx.New(fx.NopLogger, failing, optional, fx.Invoke(func(*int) {})).Err(); !errors.Is(err, reason) {
		t.Errorf("a required parameter got the error %v, want %v", err, reason)
	}
}

func TestAnErrorThatDigDoesNotForgiveIsNotUsed(t *testing.T) {
	if err := ifOptionalForgives(errors.New("missing type")); err != nil {
		t.Errorf("got %v, want nil", err)
	}
}
