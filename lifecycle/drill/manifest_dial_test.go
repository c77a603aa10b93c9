package drill_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"github.com/redis/go-redis/v9"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/httpdep"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/drill"
)

func TestManifestDialsNothing(t *testing.T) {
	production, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer production.Close()
	addr := production.Addr().String()
	dial := func() error {
		c, err := net.Dial("tcp", addr)
		if err == nil {
			c.Close()
		}
		return errors.Join(err, errors.New("production was dialled"))
	}
	cache := redisdep.Driver("redis://" + addr)
	pings := fx.Invoke(func(client *redis.Client) error { return client.Ping(t.Context()).Err() })
	gets := func(client *http.Client) error {
		resp, err := client.Get("http://" + addr)
		if err == nil {
			resp.Body.Close()
		}
		return err
	}
	stub := new(conn)
	dialsInConstructor := fx.Options(fx.Provide(func() (*conn, error) { return nil, dial() }), fx.Invoke(func(*conn) {}))

	for name, tc := range map[string]struct {
		options    fx.Option
		endedEarly string
	}{
		"unused":                      {deps.Critical("cache", time.Hour, cache), ""},
		"a constructor pings":         {fx.Options(deps.Critical("cache", time.Hour, cache), pings), "unavailable"},
		"guarded":                     {fx.Options(deps.Optional("cache", cache, deps.Guarded()), pings), "unavailable"},
		"Eager, with a migration":     {fx.Options(deps.Critical("cache", time.Hour, cache, deps.Eager()), fx.Invoke(dial)), `"cache"`},
		"dials in the background":     {deps.Critical("events", time.Hour, natsdep.Driver("nats://"+addr)), `"events"`},
		"optional, with no bare one":  {deps.Optional("events", natsdep.Driver("nats://"+addr)), ""},
		"HTTP":                        {fx.Options(deps.Critical("billing", time.Hour, httpdep.Driver("http://"+addr)), fx.Invoke(gets)), "unavailable"},
		"HTTP, unused":                {deps.Critical("billing", time.Hour, httpdep.Driver("http://"+addr)), ""},
		"a driver of one's own":       {fx.Options(fx.Invoke(func(*conn) error { return dial() }), deps.Critical("db", time.Hour, new(server).lazy())), `"db"`},
		"Replaces":                    {fx.Options(fx.Provide(func() (*redis.Client, error) { return nil, dial() }), deps.Critical("cache", time.Hour, cache, deps.Replaces()), pings), "unavailable"},
		"Provided, with a stub alone": {fx.Options(deps.Critical("db", time.Hour, provided()), dialsInConstructor, drill.Stub("db", stub)), "fx.Replace"},
		"Provided and replaced":       {fx.Options(deps.Critical("db", time.Hour, provided()), dialsInConstructor, drill.Stub("db", stub), fx.Replace(stub)), ""},
		"Provided":                    {fx.Options(deps.Critical("db", time.Hour, provided()), dialsInConstructor), `"db"`},
		"Provided and Eager":          {fx.Options(deps.Critical("db", time.Hour, provided(), deps.Eager()), dialsInConstructor), `"db"`},
		"Unmanaged":                   {fx.Options(deps.Unmanaged[*conn]("legacy"), dialsInConstructor), "not declared"},
		"flags": {fx.Options(flags.Module(flags.Config{
			Pins: []byte(`{"version": 1, "flags": {}}`), Domain: t.Name(),
			Provider: func(context.Context) (openfeature.FeatureProvider, error) { return nil, dial() },
		}), fx.Invoke(func(client *openfeature.Client) {
			client.Boolean(t.Context(), "new", false, openfeature.EvaluationContext{})
		})), ""},
	} {
		t.Run(name, func(t *testing.T) {
			app := func() fx.Option {
				return fx.Options(tc.options, lifecycle.Module(lifecycle.Config{Addr: ":8080"}))
			}
			_, got := manifestOf(t, app, "kind: Pod\nspec: {containers: [{name: shop, livenessProbe: {httpGet: {path: /livez, port: 81}}}]}")
			if len(got.failures) != 1 || !strings.Contains(got.failures[0], "port 81") {
				t.Errorf("got %q, want the wrong port alone", got.failures)
			}
			_, why, ended := strings.Cut(strings.Join(got.notes, "\n"), "ended early")
			if ended != (tc.endedEarly != "") || !strings.Contains(why, tc.endedEarly) {
				t.Errorf("got notes %q, want an early end for %q", got.notes, tc.endedEarly)
			}
		})
	}

	// Connections are accepted in order, so the first must be this one.
	own, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer own.Close()
	first, err := production.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	if first.RemoteAddr().String() != own.LocalAddr().String() {
		t.Error("production was dialled")
	}
}
