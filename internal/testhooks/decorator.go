package testhooks

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/watch"
)

// Stub is a test's client for the dependency of that name. Each application has
// its own copy.
type Stub struct {
	Name, Declared string
	Client         reflect.Value
	// Taken is set in fx.New by a constructor that builds the dependency's driver
	// on the stub. That driver is then left in place.
	Taken bool
}

// Decorator is the watch.Decorator of every application, and is filled by the
// graph. It puts stubs in the place of drivers, and a drill's faults around both.
type Decorator struct {
	fx.In
	Stubs  []*Stub         `group:"readyfx.stubs"`
	Faults watch.Decorator `optional:"true"`
}

// stubsOf returns the stubs that have the name.
func (d Decorator) stubsOf(name string) []*Stub {
	return slices.DeleteFunc(slices.Clone(d.Stubs), func(s *Stub) bool { return s.Name != name })
}

// Declare has a stub come Up before the first hook, unless it is to take a
// drill's faults like any dependency.
func (d Decorator) Declare(spec *watch.Spec) {
	if d.Faults != nil {
		d.Faults.Declare(spec)
		return
	}
	spec.Immediate = len(d.stubsOf(spec.Name)) > 0
}

// Wrap fails for a stub that does not fit its dependency.
func (d Decorator) Wrap(spec *watch.Spec, driver *watch.Driver) (*watch.Driver, error) {
	driver, err := d.stubbed(spec, driver)
	if err != nil || d.Faults == nil {
		return driver, err
	}
	return d.Faults.Wrap(spec, driver)
}

// Validate explains each stub that names none of the dependencies.
func (d Decorator) Validate(all []*watch.Dependency) error {
	var errs []error
	for _, stub := range d.Stubs {
		if !slices.ContainsFunc(all, func(dep *watch.Dependency) bool { return dep.Name == stub.Name }) {
			errs = append(errs, fmt.Errorf("drill.Stub (%s) names %q, which is not declared: name one of %s", stub.Declared, stub.Name, watch.Names(all)))
		}
	}
	if d.Faults != nil {
		errs = append(errs, d.Faults.Validate(all))
	}
	return errors.Join(errs...)
}

// stubbed returns the driver of the dependency's stub, if it has one.
func (d Decorator) stubbed(spec *watch.Spec, declared *watch.Driver) (*watch.Driver, error) {
	stubs := d.stubsOf(spec.Name)
	if len(stubs) == 0 {
		return declared, nil
	}
	stub := stubs[0]
	var problem string
	switch got := stub.Client.Type(); {
	case len(stubs) > 1:
		problem = fmt.Sprintf("is stubbed at %s too: keep one", stubs[1].Declared)
	case stub.Taken:
		return declared, nil
	case !got.AssignableTo(declared.Type):
		problem = fmt.Sprintf("needs a %v, and got a %v: pass a value of the declared type", declared.Type, got)
	case spec.Provided && !spec.Eager && !declared.Off && !sameClient(declared.Given.Value(), stub.Client):
		problem = "is Provided, so the graph would go on using a client of its own: give the same client to fx.Replace too"
	default:
		return stub.driver(spec, declared), nil
	}
	return nil, fmt.Errorf("drill.Stub (%s): %v %s", stub.Declared, spec, problem)
}

// driver returns a driver that is always Up with the stub's client. It keeps
// Dials, so that a test's graph has a bare client only where the real one has.
// It has a Recover, so that the client is never retired.
func (s *Stub) driver(spec *watch.Spec, declared *watch.Driver) *watch.Driver {
	pointer := reflect.New(declared.Type)
	pointer.Elem().Set(s.Client)
	pass := func(context.Context, *watch.Client) error { return nil }

	driver := *declared.Unwatched()
	driver.Off, driver.Problem, driver.IgnoresContext, driver.Substitute = false, "", false, true
	client := watch.NewClient(pointer.Interface())
	if declared.Given != nil {
		driver.Given = client
	}
	driver.Open = func(context.Context) (*watch.Client, error) { return client, nil }
	driver.Fetch = func(context.Context) (any, error) { return pointer.Interface(), nil }
	driver.Check, driver.Recover, driver.Close = pass, pass, pass
	if spec.Guarded && !spec.Provided && declared.Forward != nil {
		driver.Open = func(context.Context) (*watch.Client, error) { return declared.Forward(client) }
		driver.Close = declared.Close
	}
	return &driver
}

// sameClient is true of functions and maps, which cannot be compared.
func sameClient(given, stub reflect.Value) bool {
	return !given.Comparable() || !stub.Comparable() || given.Equal(stub)
}
