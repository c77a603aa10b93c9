package deps_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

// Mailer stands for a client whose library has a hook around each call.
type Mailer struct {
	Around func(ctx context.Context, send func(context.Context) error) error
}

func (m *Mailer) Send(ctx context.Context) error {
	return m.Around(ctx, func(context.Context) error { return nil })
}

// The service starts though its mailer cannot be built, and the bare client refuses calls.
func ExampleCalls_Admit() {
	driver := deps.Driver[*Mailer]{
		New:         func() (*Mailer, error) { return nil, errors.New("the address is empty") },
		Placeholder: func() *Mailer { return new(Mailer) },
		Check:       func(ctx context.Context, m *Mailer) error { return m.Send(ctx) },
		Guard: func(m *Mailer, calls *deps.Calls) error {
			m.Around = func(ctx context.Context, send func(context.Context) error) error {
				ctx, done, err := calls.Admit(ctx)
				if err != nil {
					return err // The client must neither send nor retry.
				}
				err = send(ctx)
				done(err)
				return err
			}
			return nil
		},
	}
	var mailer *Mailer
	app := fx.New(lifecycle.Module(lifecycle.Config{}), deps.Optional("mail", driver, deps.Guarded()), fx.Populate(&mailer), quiet)
	ctx := context.Background()
	if err := app.Start(ctx); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = app.Stop(ctx) }()
	fmt.Println(errors.Is(mailer.Send(ctx), deps.ErrUnavailable))
	// Output: true
}
