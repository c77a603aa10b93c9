package fxcompat

import (
	"os"
	"reflect"
	"time"

	"go.uber.org/fx"
)

// App is the application that a graph belongs to, which fx does not put in the
// graph. Its zero value stands for one that could not be found.
type App struct{ app *fx.App }

// AppOf finds the application through the Shutdowner that fx provides.
func AppOf(shutdowner fx.Shutdowner) App {
	if app := privateField[*fx.App](shutdowner, "app"); app != nil {
		return App{*app}
	}
	return App{}
}

// privateField returns the address of a field of the struct that owner points to,
// or nil unless it has one of that name and type.
func privateField[T any](owner any, name string) *T {
	field := fieldOf(reflect.ValueOf(owner), name)
	if !field.IsValid() || field.Type() != reflect.TypeFor[T]() {
		return nil
	}
	return (*T)(field.Addr().UnsafePointer())
}

// fieldOf returns a field, exported or not, of the struct that pointer points to, or
// the zero Value if there is none.
func fieldOf(pointer reflect.Value, name string) reflect.Value {
	if pointer.Kind() != reflect.Pointer || pointer.Elem().Kind() != reflect.Struct {
		return reflect.Value{}
	}
	field := pointer.Elem().FieldByName(name)
	if !field.IsValid() {
		return field
	}
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}

// Err returns what has gone wrong in fx.New so far, or nil if the application is unknown.
func (a App) Err() error {
	if a.app == nil {
		return nil
	}
	return a.app.Err()
}

// OnInvokeError has handle called if an invoke fails this application's fx.New,
// from within which it must be called. fx.ErrorHook cannot do that: one option may
// serve several applications, and the hook is not told which one has failed. If the
// application is unknown, handle is never called.
func (a App) OnInvokeError(handle func(error)) {
	if hooks := privateField[[]fx.ErrorHandler](a.app, "errorHooks"); hooks != nil {
		*hooks = append(*hooks, errorHandler(handle))
	}
}

type errorHandler func(error)

func (handle errorHandler) HandleError(err error) { handle(err) }

// StopTimeout returns the value of fx.StopTimeout, or fx's default if the
// application is unknown.
func (a App) StopTimeout() time.Duration {
	if a.app == nil {
		return fx.DefaultTimeout
	}
	return a.app.StopTimeout()
}

// StopSignal returns the signal with which fx has asked main to stop, or nil if it
// has not or the application is unknown. Call it from an OnStop hook alone, since
// it makes fx listen for signals until Stop returns.
func (a App) StopSignal() os.Signal {
	if a.app == nil {
		return nil
	}
	select {
	case shutdown := <-a.app.Wait():
		return shutdown.Signal
	default:
		return nil
	}
}
