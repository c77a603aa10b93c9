package lifecycle_test

import (
	"context"
	"database/sql"
	"net/http"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

func TestAFailedNewLogsItsRemedy(t *testing.T) {
	driver := deps.Driver[*dbClient]{
		New:   func() (*dbClient, error) { return new(dbClient), nil },
		Check: func(context.Context, *dbClient) error { return nil },
	}
	optional := deps.Optional("db", driver)
	dialled := deps.Optional("db", deps.Driver[*dbClient]{Dial: func(context.Context) (*dbClient, error) { return driver.New() }, Check: driver.Check})
	critical := deps.Critical("db", time.Second, driver)
	named := deps.Critical("db", time.Second, driver, deps.Named())
	provided := deps.Optional("db", deps.Provided(deps.Driver[*dbClient]{Check: driver.Check}))
	serve := lifecycle.Serve[*http.ServeMux]()
	callEarly := fx.Invoke(func(db *deps.Handle[*dbClient]) error { return db.Do(context.Background(), driver.Check) })
	const handle = "*deps.Handle[*lifecycle_test.dbClient]"

	for name, tc := range map[string]struct {
		declared, mistake fx.Option
		want              string // empty if it is no matter of ours
	}{
		"bare optional":         {optional, fx.Invoke(func(*dbClient) {}), "ask for " + handle},
		"bare and dialled":      {dialled, fx.Invoke(func(*dbClient) {}), "stay dead once lost: ask for " + handle},
		"in a constructor":      {fx.Options(optional, serve), fx.Provide(func(*dbClient) *http.ServeMux { return nil }), "ask for " + handle},
		"one of several":        {optional, fx.Invoke(func(*queueClient, *dbClient) {}), "ask for " + handle},
		"wrong handle":          {optional, fx.Invoke(func(*deps.Handle[dbClient]) {}), "provides " + handle},
		"wrong client":          {critical, fx.Invoke(func(*sql.DB) {}), "provides " + handle},
		"nothing declared":      {fx.Options(), fx.Invoke(func(*deps.Handle[*dbClient]) {}), "declare one with deps.Critical"},
		"no tag":                {named, fx.Invoke(func(*dbClient) {}), "is Named"},
		"no tag on a handle":    {named, fx.Invoke(func(*deps.Handle[*dbClient]) {}), "is Named"},
		"needless tag":          {critical, fx.Invoke(fx.Annotate(func(*dbClient) {}, fx.ParamTags(`name:"db"`))), "is not Named"},
		"no constructor":        {provided, fx.Options(), "pass its constructor to fx.Provide"},
		"no flags":              {fx.Options(), fx.Invoke(func(*openfeature.Client) {}), "comes from flags.Module"},
		"wrong type to serve":   {fx.Provide(http.NewServeMux), lifecycle.Serve[http.Handler](), "Serve[http.Handler] found no http.Handler"},
		"critical called early": {critical, callEarly, "deps.Eager()"},
		"optional called early": {optional, callEarly, "Handle.Run"},
		"another type":          {critical, fx.Invoke(func(*queueClient) {}), ""},
		"another error":         {critical, fx.Invoke(func() error { return errRefused }), ""},
	} {
		t.Run(name, func(t *testing.T) {
			withHarness(t, func(r *harness) {
				if r.assemble(lifecycle.Module(lifecycle.Config{}), tc.declared, tc.mistake) == nil {
					r.Fatal("fx.New succeeded")
				}
				if tc.want == "" {
					r.log.wantCount(r.T, 0, "remedy=")
					return
				}
				r.log.wantCount(r.T, 1, "remedy=")
				r.log.wantCount(r.T, 1, "level=ERROR", tc.want)
			})
		})
	}
}
