package drill_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/drill"
)

// guardedClient answers every call that its guard admits.
type guardedClient struct{ guard *deps.Calls }

func (c *guardedClient) call(ctx context.Context) error {
	_, done, err := c.guard.Admit(ctx)
	done(nil)
	return err
}

func TestTheDrillReachesGuardedAndReplacedClients(t *testing.T) {
	driver := deps.Driver[*guardedClient]{
		New:         func() (*guardedClient, error) { return new(guardedClient), nil },
		Placeholder: func() *guardedClient { return new(guardedClient) },
		Check:       func(context.Context, *guardedClient) error { return nil },
		Guard:       func(c *guardedClient, calls *deps.Calls) error { c.guard = calls; return nil },
	}
	unconfigured := driver
	unconfigured.New = func() (*guardedClient, error) { return nil, errors.New("the address is empty") }

	var clients struct {
		fx.In
		DB    *guardedClient
		Cache *guardedClient `name:"cache"`
	}
	scenes := 0
	drill.Run(t, func() fx.Option {
		return fx.Options(lifecycle.Module(lifecycle.Config{}),
			fx.Module("library", fx.Provide(func() (*guardedClient, error) { return nil, errors.New("the library connected") })),
			deps.Critical("db", time.Second, driver, deps.Replaces(), deps.Guarded()),
			deps.Optional("cache", unconfigured, deps.Named(), deps.Guarded()),
			fx.Populate(&clients))
	}, drill.Check(func(t *testing.T, scene drill.Scene) {
		scenes++
		for name, client := range map[string]*guardedClient{"db": clients.DB, "cache": clients.Cache} {
			if err := client.call(t.Context()); errors.Is(err, deps.ErrUnavailable) != slices.Contains(scene.Faulted, name) {
				t.Errorf("a call to %s gave %v", name, err)
			}
		}
	}))
	if scenes != 5 {
		t.Errorf("%d scenes, want the cache's four and the database's death", scenes)
	}
}

// unguardable declares a guarded "db" whose driver can guard no client but its own.
func unguardable() fx.Option {
	driver := new(server).lazy()
	driver.Guard = func(c *conn, _ *deps.Calls) error {
		if c.server == nil {
			return errors.New("it was built elsewhere")
		}
		return nil
	}
	return deps.Critical("db", time.Second, driver, deps.Guarded())
}

func unguardableStub() fx.Option { return quiet(unguardable(), drill.Stub("db", &conn{})) }

func TestBreakRefusesAClientThatItCannotReach(t *testing.T) {
	var registry *deps.Registry
	defer fxtest.New(t, unguardableStub(), fx.Populate(&registry, new(*conn))).RequireStart().RequireStop()
	if got := fatalOf(t, func(t testing.TB) { drill.Break(t, registry, "db") }); !strings.Contains(got, "no fault would reach its callers") {
		t.Errorf("got %q, want the remedy", got)
	}
}
