package flags_test

import (
	"context"
	_ "embed"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/lifecycle"
)

//go:embed testdata/empty.json
var emptyFile []byte

var base = fx.Options(fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), lifecycle.Module(lifecycle.Config{}))

func TestGlobalClientAnswersFromNewUntilAfterStop(t *testing.T) {
	for _, domain := range []string{"", "orders"} {
		check := func(when string) {
			if !openfeature.NewClient(domain).Boolean(context.Background(), "use-grpc", false, openfeature.EvaluationContext{}) {
				t.Errorf("domain %q: the stale default was served %s", domain, when)
			}
		}
		openfeature.Shutdown()
		var registry *deps.Registry
		app := fxtest.New(t, base,
			fx.Invoke(func() { check("in an invoke that stands before the module") }),
			fx.Supply(domain),
			flags.ModuleFrom(func(domain string) flags.Config { return flags.Config{Pins: pins, Domain: domain} }),
			fx.Populate(&registry))
		app.RequireStart()
		if got := registry.Snapshot()[0]; got.Name != "flags" || got.Critical || !strings.Contains(got.Declared, "module_test.go:") {
			t.Errorf("declared as %+v", got)
		}
		app.RequireStop()
		check("after stop")
	}
}

func TestBadPinFileFailsNew(t *testing.T) {
	for want, file := range map[string][]byte{
		"the file is empty":  emptyFile,
		"line 2: not valid":  []byte("{\n,"),
		"version 2 is newer": []byte(`{"version": 2}`),
	} {
		err := fx.New(base, flags.Module(flags.Config{Pins: file})).Err()
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "Config.Pins") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// A mistyped go:embed directive leaves the variable nil.
func TestNilPinFileFailsNew(t *testing.T) {
	err := fx.New(base, flags.Module(flags.Config{Provider: newProvider})).Err()
	if err == nil || !strings.Contains(err.Error(), "Config.Pins: the file is empty") {
		t.Errorf("got %v, want the file to be called empty", err)
	}
}

func TestPinsOnlyCannotBeSwitchedOn(t *testing.T) {
	var registry *deps.Registry
	app := fxtest.New(t, base, flags.Module(flags.Config{Pins: pins}), fx.Populate(&registry))
	defer app.RequireStart().RequireStop()
	if err := registry.Switch("flags", true); err == nil || !strings.Contains(err.Error(), "nothing to connect to") {
		t.Errorf("got %v, want a refusal", err)
	}
	if got := registry.Snapshot()[0].State; got != deps.Off {
		t.Errorf("the state is %v, want off", got)
	}
}

func TestModuleFromRefusesANilFunction(t *testing.T) {
	err := fx.New(base, flags.ModuleFrom[string](nil)).Err()
	if err == nil || !strings.Contains(err.Error(), "flags.ModuleFrom got a nil function") {
		t.Errorf("got %v", err)
	}
}

func TestChangesReachTheSDKsHandlers(t *testing.T) {
	t.Cleanup(openfeature.Shutdown)
	live := changing{events: make(chan openfeature.Event)}
	var client *openfeature.Client
	var provider *flags.Provider
	app := fxtest.New(t, base, fx.Populate(&client, &provider), flags.Module(flags.Config{
		Pins:     pins,
		Provider: func(context.Context) (openfeature.FeatureProvider, error) { return live, nil },
	}))
	defer app.RequireStart().RequireStop()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := provider.Wait(ctx); err != nil { // A change before the provider is in use is no news.
		t.Fatal(err)
	}
	changed := make(chan struct{})
	onChange := func(e openfeature.EventDetails) {
		if slices.Contains(e.FlagChanges, "banner") {
			close(changed)
		}
	}
	client.AddHandler(openfeature.ProviderConfigChange, &onChange)

	event := openfeature.Event{EventType: openfeature.ProviderConfigChange}
	event.FlagChanges = []string{"banner"}
	for events := live.events; ; {
		select {
		case events <- event:
			events = nil
		case <-changed:
			return
		case <-ctx.Done():
			t.Fatal("the handler was not called")
		}
	}
}

type changing struct {
	openfeature.NoopProvider
	events chan openfeature.Event
}

func (c changing) EventChannel() <-chan openfeature.Event { return c.events }
