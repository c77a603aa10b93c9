package deps

import (
	"errors"
	"fmt"
	"reflect"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/watch"
)

// bareClient puts the driver's client in the graph, and has the dependency adopt
// whatever T the graph ends up with.
func bareClient[T any](spec *watch.Spec) []fx.Option {
	handle := nameTag(spec)
	var options []fx.Option
	if spec.Eager {
		options = eagerOptions[T](spec)
	} else if spec.Driver == nil {
		options = append(options, announceDriver[T](spec))
	}
	earlier := afterGroup(spec.Name)
	if spec.Replaces {
		// A decorator that does not take T keeps T's constructor from running.
		replace := func(h *Handle[T], _ []bound, _ *watch.Registry) (T, error) { return h.provideBare() }
		open := func(h *Handle[T], _ []bound) error { return h.openUnasked() }
		return append(options,
			fx.Decorate(fx.Annotate(replace, fx.ParamTags(handle, earlier), fx.ResultTags(handle))),
			fx.Invoke(fx.Annotate(open, fx.ParamTags(handle, earlier))))
	}
	provide := func(h *Handle[T], _ []bound) (T, error) { return h.provideBare() }
	return append(options,
		fx.Provide(fx.Annotate(provide, fx.ParamTags(handle, earlier), fx.ResultTags(handle))),
		fx.Invoke(fx.Annotate((*Handle[T]).adopt, fx.ParamTags(handle, handle+` optional:"true"`))))
}

// openUnasked has a client that replaces another opened in fx.New, like any other,
// even if nothing asks for it.
func (h *Handle[T]) openUnasked() error {
	if h.dep.State() == watch.Off {
		return nil
	}
	return h.dep.OpenEarly()
}

func (h *Handle[T]) provideBare() (client T, err error) {
	if err := h.dep.LeftOut(); err != nil && h.dep.Critical {
		return client, h.absent(err)
	}
	if h.dep.State() == watch.Off && !h.dep.Guarded {
		return client, nil
	}
	if h.dep.Dials() && !h.dep.Eager {
		return client, h.absent(fmt.Errorf("%v has no %v until it has dialled: ask for its *deps.Handle, which dials again when the client is lost, "+
			"or add deps.Eager() for a client that is never replaced",
			h.dep.Spec, h.dep.Type))
	}
	if h.openErr == nil {
		var session *watch.Session
		if session, h.openErr = h.dep.Bare(); h.openErr == nil {
			return watch.InUse[T](session.Client()), nil
		}
	}
	// The application fails in any case: if not here, then in adopt.
	return client, absentError{h.openErr, h.dep.MissingType()}
}

// absent returns the error for a bare client that a sound application may lack.
// If fx would fail even the optional parameter of adopt for it, that would refuse
// every such application, so the graph gets the zero T and the log a warning.
func (h *Handle[T]) absent(reason error) error {
	if missingType := h.dep.MissingType(); missingType != nil {
		return absentError{reason, missingType}
	}
	h.dep.Warn("this version of fx cannot refuse a bare client, so whoever asks for it gets the zero value", reason)
	return nil
}

// adopt makes checks and calls follow fx.Decorate and fx.Replace of the client.
// It also reports a client that did not open, free of dig's chain of callers.
func (h *Handle[T]) adopt(client T) error {
	if h.openErr != nil {
		return h.openErr
	}
	if session := h.dep.InGraph(); session != nil {
		watch.SetValue(session, client)
		return nil
	}
	if h.dep.State() == watch.Off || reflect.ValueOf(&client).Elem().IsZero() {
		return nil
	}
	// We did not open the replacement, so it is not ours to close.
	driver := h.driver
	driver.New, driver.Dial, driver.Close = nil, nil, nil
	return h.dep.Replace(driver.watching(client))
}

// absentError is why there is no bare client. It also wraps fx's own error for a
// missing type, so that an optional parameter, such as that of adopt, gets the
// zero T and no failure.
type absentError struct {
	error
	missingType error
}

func (e absentError) Unwrap() error { return errors.Join(e.error, e.missingType) }
