package lifecycle_test

import (
	"context"
	"database/sql"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

func openSQL() *sql.DB { return new(sql.DB) }

func sqlFrom[T any](T) *sql.DB { return new(sql.DB) }

type clientParams struct {
	fx.In
	Client *dbClient
}

type bothPools struct {
	fx.Out
	Primary *sql.DB
	Replica *sql.DB `name:"replica"`
}

func openBoth() bothPools { return bothPools{Primary: new(sql.DB), Replica: new(sql.DB)} }

func TestUndeclaredClients(t *testing.T) {
	declare := func(name string, opts ...deps.Option) fx.Option {
		check := func(context.Context, *sql.DB) error { return nil }
		return deps.Critical(name, time.Second, deps.Provided(deps.Driver[*sql.DB]{Check: check}), opts...)
	}
	tagged := func(tag string) fx.Option { return fx.Provide(fx.Annotate(openSQL, fx.ResultTags(tag))) }
	other := notingDriver[dbClient](new(harness), "other", 0)
	for name, c := range map[string]struct {
		option  fx.Option
		refusal string // empty if it is accepted
	}{
		"plain":                    {fx.Provide(openSQL), "*sql.DB from lifecycle_test.openSQL"},
		"private":                  {fx.Module("child", fx.Provide(fx.Private, openSQL)), "*sql.DB from lifecycle_test.openSQL"},
		"annotated":                {tagged(`name:"replica"`), "*sql.DB[name=replica] from fx.Supply or an annotated constructor"},
		"named":                    {fx.Provide(fx.Annotated{Name: "replica", Target: openSQL}), "*sql.DB[name=replica] from lifecycle_test.openSQL"},
		"supplied":                 {fx.Supply(new(sql.DB)), "*sql.DB from fx.Supply"},
		"in a group":               {tagged(`group:"shards"`), "*sql.DB[group=shards] from fx.Supply or an annotated constructor"},
		"beside a declared":        {fx.Options(fx.Provide(openSQL), declare("db"), tagged(`name:"replica"`)), "*sql.DB[name=replica]"},
		"built from the service":   {fx.Options(deps.Optional("other", other), fx.Provide(sqlFrom[*lifecycle.Service])), "*sql.DB from"},
		"another is unmanaged":     {fx.Options(fx.Provide(openSQL), deps.Unmanaged[*dbClient]("local")), "*sql.DB from"},
		"decorated by itself":      {fx.Options(fx.Provide(openSQL), fx.Decorate(sqlFrom[*sql.DB])), "*sql.DB from"},
		"returned with a declared": {fx.Options(fx.Provide(openBoth), declare("db")), "*sql.DB[name=replica] from"},

		"decorated from a client":      {fx.Options(deps.Critical("other", time.Second, other), fx.Provide(openSQL), fx.Decorate(sqlFrom[*dbClient])), ""},
		"decorated in a module":        {fx.Options(deps.Critical("other", time.Second, other), fx.Module("child", fx.Provide(openSQL), fx.Decorate(sqlFrom[clientParams]))), ""},
		"replaced in a test":           {fx.Options(fx.Provide(openSQL), fx.Replace(new(sql.DB))), ""},
		"declared under a second name": {fx.Options(fx.Provide(openSQL, fx.Annotated{Name: "db", Target: sqlFrom[*sql.DB]}), declare("db", deps.Named())), ""},
		"declared":                     {fx.Options(fx.Provide(openSQL), declare("db")), ""},
		"declared by name":             {fx.Options(tagged(`name:"replica"`), declare("replica", deps.Named())), ""},
		"built from a client":          {fx.Options(deps.Critical("other", time.Second, other), fx.Provide(sqlFrom[*dbClient])), ""},
		"built from a handle":          {fx.Options(deps.Optional("other", other), fx.Provide(sqlFrom[*deps.Handle[*dbClient]])), ""},
		"unmanaged":                    {fx.Options(fx.Provide(openSQL), tagged(`group:"shards"`), deps.Unmanaged[*sql.DB]("in memory")), ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := &harness{T: t}
			if err := r.assemble(c.option, lifecycle.Module(lifecycle.Config{})); c.refusal == "" {
				r.must(err)
			} else {
				wantErrorWith(t, err, c.refusal, "is not a declared dependency", "deps.Provided", "deps.Unmanaged")
			}
		})
	}
}

func TestAllowUndeclaredOnlyWarns(t *testing.T) {
	r := &harness{T: t}
	r.must(r.assemble(lifecycle.Module(lifecycle.Config{AllowUndeclared: true}), fx.Provide(openSQL)))
	r.log.wantCount(t, 1, "WARN", "*sql.DB from lifecycle_test.openSQL")
}

func TestUnmanagedLogsItsReason(t *testing.T) {
	r := &harness{T: t}
	r.build(fx.Provide(openSQL), deps.Unmanaged[*sql.DB]("in memory"))
	r.log.wantCount(t, 1, "*sql.DB", "in memory", "undeclared_test.go:")
}

func TestAGraphInAnUnknownFormatOnlyWarns(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(fx.Replace(fx.DotGraph("digraph {}")), fx.Provide(openSQL, r.newDB), providedDB(r))
		r.startAndStop()
		r.log.wantCount(r.T, 1, "WARN", "undeclared clients go unnoticed")
	})
}
