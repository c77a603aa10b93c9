package deps_test

import (
	"errors"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle/drill"
)

var errLibrary = errors.New("the library's constructor ran")

func libraryConn() (*conn, error) { return nil, errLibrary }

type poolStats struct{}

func connWithStats() (*conn, *poolStats)           { return new(conn), new(poolStats) }
func failingWithStats() (*conn, *poolStats, error) { return nil, nil, errLibrary }

// upAfter makes the fake's server late.
func (f *fake) upAfter(d time.Duration) *fake {
	f.check.set(fail(errRefused))
	time.AfterFunc(d, func() { f.check.set(succeed) })
	return f
}

func TestReplaces(t *testing.T) {
	from := func(f *fake) deps.Source[*conn] {
		return deps.From(func(string) deps.Driver[*conn] { return f.guardable() })
	}
	for name, declare := range map[string]func(*fake) fx.Option{
		"critical": func(f *fake) fx.Option { return deps.Critical("db", time.Minute, f.building(), deps.Replaces()) },
		"dialled": func(f *fake) fx.Option {
			return deps.Critical("db", time.Minute, f.dialling(), deps.Replaces(), deps.Eager())
		},
		"with From, Eager and Guarded": func(f *fake) fx.Option {
			return deps.Critical("db", time.Minute, from(f), deps.Replaces(), deps.Eager(), deps.Guarded())
		},
		"optional": func(f *fake) fx.Option { return deps.Optional("db", from(f), deps.Replaces(), deps.Guarded()) },
	} {
		bubble(t, name, func(t *testing.T) {
			var inLibrary, atRoot *conn
			var h *handle
			f := new(fake).upAfter(3 * time.Second)
			a := started(t, fx.Module("library", fx.Provide(libraryConn), fx.Populate(&inLibrary)), fx.Supply("config"), declare(f), fx.Populate(&h, &atRoot))
			pass(10 * time.Second)
			equal(t, "the library's client", inLibrary, clientOf(t, h))
			equal(t, "the root's client", atRoot, clientOf(t, h))
			noError(t, a.stop())
			equal(t, "unclosed", f.unclosed(), 0)
		})
	}
	bubble(t, "named", func(t *testing.T) {
		var c *conn
		started(t, fx.Provide(fx.Annotated{Name: "db", Target: libraryConn}), deps.Critical("db", time.Second, new(fake).building(), deps.Replaces(), deps.Named()), named("db", &c))
		equal(t, "client", c.id, 1)
	})
	bubble(t, "private to a module that decorates it", func(t *testing.T) {
		var decorated *conn
		var h *handle
		library := fx.Module("library", fx.Provide(fx.Private, libraryConn), fx.Decorate(func(c *conn) *conn { decorated = c; return c }), fx.Invoke(func(*conn) {}))
		started(t, library, deps.Critical("db", time.Second, new(fake).building(), deps.Replaces()), fx.Populate(&h))
		equal(t, "client", decorated, clientOf(t, h))
	})
	bubble(t, "a second result that nobody uses", func(t *testing.T) {
		started(t, fx.Provide(failingWithStats, func(*poolStats) int { return 0 }), deps.Critical("db", time.Second, new(fake).building(), deps.Replaces()))
	})
	bubble(t, "left out by Only", func(t *testing.T) {
		var f fake
		started(t, fx.Provide(libraryConn), deps.Critical("db", time.Second, f.building(), deps.Replaces(), deps.Eager()), deps.Only())
		equal(t, "clients", f.opened.Load(), 0)
	})
	bubble(t, "stubbed and broken by a test", func(t *testing.T) {
		var c *conn
		stub := new(conn)
		a := started(t, fx.Provide(libraryConn), deps.Optional("db", new(fake).guardable(), deps.Replaces(), deps.Guarded()), drill.Stub("db", stub), fx.Populate(&c))
		equal(t, "client", c, stub)
		noError(t, c.query(t.Context(), succeed))
		drill.Break(t, a.registry, "db")
		pass(5 * time.Second)
		wantRefused(t, c.query(t.Context(), succeed), "down")
		drill.Mend(t, a.registry, "db")
		noError(t, c.query(t.Context(), succeed))
	})
}

func TestMistakesWithReplaces(t *testing.T) {
	var f fake
	replaces := func(opts ...deps.Option) fx.Option {
		return deps.Critical("db", time.Second, f.building(), append(opts, deps.Replaces())...)
	}
	library := fx.Provide(libraryConn)
	circular := deps.From(func(*poolStats) deps.Driver[*conn] { return f.building() })
	for name, c := range map[string]struct {
		options []fx.Option
		want    string
	}{
		"nothing to replace":    {[]fx.Option{replaces()}, "drop deps.Replaces"},
		"under another name":    {[]fx.Option{fx.Provide(fx.Annotated{Name: "main", Target: libraryConn}), replaces()}, "to replace *deps_test.conn[name=main]"},
		"behind an interface":   {[]fx.Option{fx.Provide(fx.Annotate(libraryConn, fx.As(new(any)))), replaces()}, "fx.Decorate"},
		"left out":              {[]fx.Option{library, deps.Critical("db", time.Second, f.building())}, "add deps.Replaces()"},
		"left out, and first":   {[]fx.Option{deps.Optional("db", f.guardable(), deps.Guarded()), library}, "add deps.Replaces()"},
		"in a module":           {[]fx.Option{library, fx.Module("child", replaces())}, "stands in an fx.Module"},
		"fx.Replace before it":  {[]fx.Option{library, fx.Replace(new(conn)), replaces()}, "drill.Stub"},
		"fx.Replace after it":   {[]fx.Option{library, replaces(), fx.Replace(new(conn))}, "drill.Stub"},
		"named, and fx.Replace": {[]fx.Option{library, replaces(deps.Named()), fx.Replace(fx.Annotate(new(conn), fx.ResultTags(`name:"db"`)))}, "drill.Stub"},
		"optional":              {[]fx.Option{library, deps.Optional("db", f.building(), deps.Replaces())}, "add deps.Guarded()"},
		"Provided":              {[]fx.Option{library, deps.Critical("db", time.Second, deps.Provided(f.watching()), deps.Replaces())}, "cannot both"},
		"a second result":       {[]fx.Option{fx.Provide(connWithStats), replaces(), fx.Invoke(func(*poolStats) {})}, "*deps_test.poolStats"},
		"built from the client": {[]fx.Option{
			fx.Provide(func() *conn { return new(conn) }, func(*conn) *poolStats { return nil }), deps.Critical("db", time.Second, circular, deps.Replaces()),
		}, "needs that very client"},
	} {
		bubble(t, name, func(t *testing.T) {
			wantError(t, build(t, c.options...).start(), `"db" (replaces_test.go:`, c.want)
		})
	}
	bubble(t, "a second result of a constructor that fails", func(t *testing.T) {
		a := build(t, fx.Provide(failingWithStats), replaces(), fx.Invoke(func(*poolStats) {}))
		wantError(t, a.Err(), errLibrary.Error())
		a.wantLogged(1, "remedy", "failingWithStats was called", "poolStats")
	})
}

func TestEagerOnProvided(t *testing.T) {
	declare := func(f *fake, opts ...deps.Option) fx.Option {
		return deps.Critical("db", 10*time.Second, deps.Provided(f.watching()), append(opts, deps.Eager())...)
	}
	for name, first := range map[string]any{"client": func(*conn) {}, "handle": func(*handle) {}} {
		bubble(t, "waits before the first user of the "+name, func(t *testing.T) {
			began, built := time.Now(), 0
			a := started(t, fx.Module("library", fx.Provide(func() *conn { built++; return new(conn) }), fx.Invoke(first, func() {
				between(t, "the wait", time.Since(began), 3*time.Second, 8*time.Second)
			})), declare(new(fake).upAfter(3*time.Second)))
			equal(t, "constructor calls", built, 1)
			equal(t, "state", a.status("db").State, deps.Up)
		})
	}
	bubble(t, "comes after another, and before a third", func(t *testing.T) {
		var third fake
		began := time.Now()
		started(t, fx.Supply(new(conn)),
			deps.Critical("third", time.Second, third.building(), deps.Named(), deps.Eager(), deps.After("db")),
			declare(new(fake), deps.After("vault")),
			deps.Critical("vault", 10*time.Second, new(fake).upAfter(time.Second).building(), deps.Named()))
		between(t, "the third's first check", third.check.times()[0].Sub(began), time.Second, 5*time.Second)
	})
	bubble(t, "fails by name", func(t *testing.T) {
		wantError(t, build(t, fx.Supply(new(conn)), declare(new(fake).upAfter(time.Minute))).Err(), `"db"`, "was not up within 10s")
	})
	bubble(t, "takes a stub", func(t *testing.T) {
		var c *conn
		stub := new(conn)
		started(t, fx.Supply(new(conn)), declare(new(fake).upAfter(time.Minute)), drill.Stub("db", stub), fx.Populate(&c))
		equal(t, "client", c, stub)
	})
	bubble(t, "stands at the root", func(t *testing.T) {
		wantError(t, build(t, fx.Supply(new(conn)), fx.Module("child", declare(new(fake)))).Err(), `"db"`, "stands in an fx.Module")
	})
}
