package flags_test

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"github.com/open-feature/go-sdk/openfeature/memprovider"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/lifecycle"
)

//go:embed testdata/pins.json
var pins []byte

// The flag service is unreachable, and a call site with a stale default gets
// the production value all the same.
func Example() {
	connect := func(context.Context) (openfeature.FeatureProvider, error) {
		return nil, errors.New("connection refused")
	}

	var client *openfeature.Client
	app := fx.New(
		lifecycle.Module(lifecycle.Config{}),
		flags.Module(flags.Config{Pins: pins, Provider: connect}),
		fx.Populate(&client),
		fx.NopLogger,
	)
	ctx := context.Background()
	if err := app.Start(ctx); err != nil {
		log.Fatal(err)
	}

	details, err := client.BooleanValueDetails(ctx, "use-grpc", false, openfeature.EvaluationContext{})
	fmt.Println(details.Value, details.FlagMetadata["readyfx.source"], err)

	if err := app.Stop(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: true pin <nil>
}

func newProvider(context.Context) (openfeature.FeatureProvider, error) {
	return memprovider.NewInMemoryProvider(map[string]memprovider.InMemoryFlag{
		"banner": {State: memprovider.Enabled, DefaultVariant: "now", Variants: map[string]any{"now": "summer"}},
	}), nil
}

// The configuration comes from the graph. With no provider, as on a developer's
// machine, the pins alone are served.
func ExampleModuleFrom() {
	type settings struct{ Offline bool }

	app := fx.New(
		lifecycle.Module(lifecycle.Config{}),
		fx.Supply(settings{Offline: true}),
		flags.ModuleFrom(func(s settings) flags.Config {
			if s.Offline {
				return flags.Config{Pins: pins}
			}
			return flags.Config{Pins: pins, Provider: newProvider}
		}),
		fx.Invoke(func(client *openfeature.Client) {
			fmt.Println(client.Int(context.Background(), "batch-size", 50, openfeature.EvaluationContext{}))
		}),
		fx.NopLogger,
	)
	if err := app.Err(); err != nil {
		log.Fatal(err)
	}
	// Output: 200
}

// A short job can give the real provider a moment, and go on with pins if it
// does not come up.
func ExampleProvider_Wait() {
	var (
		client   *openfeature.Client
		provider *flags.Provider
	)
	app := fx.New(
		lifecycle.Module(lifecycle.Config{}),
		flags.Module(flags.Config{Pins: pins, Provider: newProvider, Timeout: -1}),
		fx.Populate(&client, &provider),
		fx.NopLogger,
	)
	ctx := context.Background()
	if err := app.Start(ctx); err != nil {
		log.Fatal(err)
	}

	waitCtx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if err := provider.Wait(waitCtx); err != nil {
		log.Print("going on with pins: ", err)
	}
	fmt.Println("once up:", client.String(ctx, "banner", "none", openfeature.EvaluationContext{}))

	if err := app.Stop(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: once up: summer
}
