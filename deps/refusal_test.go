package deps_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/watch"
)

func TestRefusals(t *testing.T) {
	var f fake
	ok := f.dialling()
	both, unchecked := ok, ok
	both.New, unchecked.Check = f.building().New, nil
	critical := func(name string, opts ...deps.Option) fx.Option {
		return deps.Critical(name, time.Second, ok, append(opts, deps.Named())...)
	}
	optional := func(name string, opts ...deps.Option) fx.Option {
		return deps.Optional(name, ok, append(opts, deps.Named())...)
	}
	provided := func(d deps.Driver[*conn], opts ...deps.Option) fx.Option {
		return fx.Options(fx.Supply(new(conn)), deps.Critical("db", time.Second, deps.Provided(d), opts...))
	}
	for name, tc := range map[string]struct {
		option fx.Option
		want   string
	}{
		"no timeout":              {deps.Critical("db", 0, ok), "has no timeout: give"},
		"negative timeout":        {deps.Critical("db", -1, ok), "has no timeout: give"},
		"timeout with no unit":    {deps.Critical("db", 10, ok), "timeout of 10ns, in which nothing connects: give it a unit"},
		"no name":                 {deps.Optional(" ", ok), "has no name"},
		"repeated name":           {fx.Options(critical("db"), deps.Optional("db", ok)), "rename or remove"},
		"repeated declaration":    {fx.Options(critical("db"), critical("db")), "rename or remove"},
		"two unnamed of a type":   {fx.Options(deps.Optional("a", ok), deps.Optional("b", ok)), "add deps.Named()"},
		"no source":               {deps.Optional[*conn]("db", nil), "set New or Dial"},
		"nil From":                {deps.Optional("db", deps.From[config, *conn](nil)), "set New or Dial"},
		"replaced handle":         {fx.Options(deps.Optional("db", from(ok)), fx.Replace(new(handle))), "replace its client"},
		"no New or Dial":          {deps.Optional("db", f.watching()), "set New or Dial"},
		"no Check":                {deps.Optional("db", unchecked), "set Check"},
		"New and Dial":            {deps.Optional("db", both), "both New and Dial"},
		"incomplete From":         {deps.Optional("db", deps.From(func(fx.Lifecycle) deps.Driver[*conn] { return unchecked })), "set Check"},
		"Provided with Dial":      {provided(ok), "remove New, Dial and Close"},
		"Eager after Provided":    {fx.Options(provided(f.watching()), critical("a", deps.Eager(), deps.After("db"))), "drop deps.After"},
		"unknown After":           {critical("db", deps.After("valut")), `"valut", which is unknown`},
		"unknown After, Eager":    {critical("db", deps.After("valut"), deps.Eager()), `"valut", which is unknown`},
		"after itself":            {optional("a", deps.After("a")), "a after a"},
		"cycle":                   {fx.Options(critical("a", deps.After("b")), critical("b", deps.After("c")), critical("c", deps.After("a"))), "a after b after c after a"},
		"Eager cycle":             {fx.Options(critical("a", deps.Eager(), deps.After("b")), critical("b", deps.Eager(), deps.After("a"))), "a after b after a"},
		"critical after optional": {fx.Options(critical("db", deps.After("events")), optional("events")), `make "events" critical`},
		"optional and Eager":      {optional("a", deps.Eager()), "drop deps.Eager"},
		"optional FailsReadiness": {optional("a", deps.FailsReadiness()), "drop deps.FailsReadiness"},
		"negative option":         {optional("a", deps.CheckEvery(-1)), "give a positive value"},
		"backward Backoff":        {optional("a", deps.Backoff(2, 1)), "shorter one first"},
		"bare client of a Dial":   {fx.Options(deps.Critical("db", time.Second, ok), fx.Invoke(func(*conn) {})), "add deps.Eager()"},
		"Unmanaged, no reason":    {deps.Unmanaged[*conn](""), "say why"},
	} {
		bubble(t, name, func(t *testing.T) {
			wantError(t, build(t, optional("bystander"), tc.option).start(), "refusal_test.go:", tc.want)
			pass(time.Minute)
			equal(t, "driver calls", f.open.calls()+f.check.calls(), 0)
		})
	}
}

func TestUnknownAfterIsRefusedBeforeAnythingConnects(t *testing.T) {
	var f fake
	db := deps.Critical("db", time.Second, f.building(), deps.After("vault"))
	bubble(t, "by the start", func(t *testing.T) {
		a := build(t, db)
		noError(t, a.Err())
		wantError(t, a.start(), "refusal_test.go:", `"vault", which is unknown`)
	})
	bubble(t, "by fx.New, if an Eager one would connect", func(t *testing.T) {
		a := build(t, db, deps.Critical("a", time.Second, f.dialling(), deps.Named(), deps.Eager()))
		wantError(t, a.Err(), "refusal_test.go:", `"vault", which is unknown`)
	})
	equal(t, "checks", f.check.calls(), 0)
}

func TestCriticalDialIsNotRefusedIfFxHasNoErrorForAMissingType(t *testing.T) {
	var (
		f   fake
		log strings.Builder
	)
	type declarations struct {
		fx.In
		Specs []*watch.Spec `group:"readyfx.declarations"`
	}
	registry := fx.Provide(func(in declarations) *watch.Registry {
		r := watch.NewRegistry(in.Specs, nil, watch.Undecorated{}, watch.Events{MissingType: func() error { return nil }})
		r.SetLogger(slog.New(slog.NewTextHandler(&log, nil)))
		return r
	})
	noError(t, fx.New(fx.NopLogger, registry, deps.Critical("db", time.Second, f.dialling())).Err())
	equal(t, "warnings", strings.Count(log.String(), "gets the zero value"), 1)
}

func TestDeclarationNeedsLifecycleModule(t *testing.T) {
	var f fake
	for _, option := range []fx.Option{
		deps.Critical("db", time.Second, f.building()),
		deps.Critical("db", time.Second, f.dialling(), deps.Eager()),
		deps.Optional("db", f.dialling()),
		fx.Options(fx.Supply(new(conn)), deps.Optional("db", deps.Provided(f.watching()))),
	} {
		wantError(t, fx.New(fx.NopLogger, option).Err(), "refusal_test.go:", "add lifecycle.Module")
	}
	equal(t, "driver calls", f.open.calls(), 0)
}

func TestClientThatDoesNotOpenIsReportedPlainly(t *testing.T) {
	bubble(t, "New fails", func(t *testing.T) {
		a := build(t, deps.Critical("db", time.Second, deps.Driver[*int]{
			New:   func() (*int, error) { return nil, errors.New("no address") },
			Check: func(context.Context, *int) error { return nil },
		}))
		if got := fmt.Sprint(a.Err()); !strings.HasPrefix(got, `critical dependency "db"`) || !strings.HasSuffix(got, "no address") {
			t.Errorf("got %q, want the dependency first and the cause last", got)
		}
	})
}
