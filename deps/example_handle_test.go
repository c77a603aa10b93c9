package deps_test

import (
	"context"
	"fmt"
	"log"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

// A consumer runs while its dependency is Up, and the drain ends it.
func ExampleHandle_Run() {
	var orders *deps.Handle[*Store]
	app := fx.New(
		lifecycle.Module(lifecycle.Config{}),
		deps.Optional("orders", storeDriver("store://orders")),
		fx.Populate(&orders),
		quiet,
	)
	ctx := context.Background()
	if err := app.Start(ctx); err != nil {
		log.Fatal(err)
	}

	consuming, ended := make(chan string), make(chan error)
	go func() {
		ended <- orders.Run(ctx, func(intake, work context.Context, store *Store) error {
			consuming <- store.URL
			<-intake.Done()
			fmt.Println("the work in hand may go on:", work.Err() == nil)
			return nil
		})
	}()
	fmt.Println("consuming", <-consuming)

	if err := app.Stop(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println("Run returned", <-ended)
	// Output:
	// consuming store://orders
	// the work in hand may go on: true
	// Run returned <nil>
}

func ExampleRegistry_Switch() {
	var registry *deps.Registry
	var cache *deps.Handle[*Store]
	app := fx.New(
		lifecycle.Module(lifecycle.Config{}),
		deps.Optional("cache", storeDriver("store://cache")),
		fx.Populate(&registry, &cache),
		quiet,
	)
	ctx := context.Background()
	if err := app.Start(ctx); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = app.Stop(ctx) }()

	ping := func(ctx context.Context, store *Store) error { return store.Ping(ctx) }
	if err := cache.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(cache.Do(ctx, ping))

	if err := registry.Switch("cache", false); err != nil {
		log.Fatal(err)
	}
	fmt.Println(cache.Do(ctx, ping))
	// Output:
	// <nil>
	// dependency "cache" is unavailable: it is off
}
