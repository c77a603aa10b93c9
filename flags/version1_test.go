package flags

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"reflect"
	"testing"

	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/readyfx/readyfx/lifecycle"
)

func wantServed[T any](details openfeature.GenericEvaluationDetails[T], err error) (value, source any, _ error) {
	return details.Value, details.FlagMetadata["readyfx.source"], err
}

func TestEveryPinOfTheFrozenVersion1FileIsServed(t *testing.T) {
	file, err := os.ReadFile("internal/pinfile/testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	var client *openfeature.Client
	app := fxtest.New(t, fx.NopLogger,
		lifecycle.Module(lifecycle.Config{}), Module(Config{Pins: file, Domain: t.Name()}), fx.Populate(&client))
	defer app.RequireStart().RequireStop()

	ask := func(ctx context.Context, key string, like any) (value, source any, err error) {
		switch like := like.(type) {
		case bool:
			return wantServed(client.BooleanValueDetails(ctx, key, !like, anyone))
		case string:
			return wantServed(client.StringValueDetails(ctx, key, "stale", anyone))
		case int64:
			return wantServed(client.IntValueDetails(ctx, key, 7, anyone))
		case float64:
			return wantServed(client.FloatValueDetails(ctx, key, 7, anyone))
		}
		return wantServed(client.ObjectValueDetails(ctx, key, nil, anyone))
	}
	var unasked struct{ Flags map[string]json.RawMessage }
	if err := json.Unmarshal(file, &unasked); err != nil {
		t.Fatal(err)
	}
	for _, want := range []struct {
		key, source string
		value       any
	}{
		{"use-grpc", "pin", true},
		{"legacy-cart", "pin", false},
		{"banner", "pin", "Grüße <b>& 🎉"},
		{"suffix", "static", ""},
		{`Team/é "a".b`, "pin", "tab\t \\ / 🎉"},
		{"batch-size", "static", int64(200)},
		{"retries", "pin", int64(0)},
		{"tenant-id", "pin", int64(1<<53 + 1)},
		{"floor", "pin", int64(math.MinInt64)},
		{"ratio", "pin", int64(2)},
		{"ratio", "pin", 2.0},
		{"budget", "pin", int64(2000)},
		{"share", "pin", -0.25},
		{"limits", "pin", map[string]any{
			"burst": []any{1.0, 2.5, nil}, "tenant": int64(1<<53 + 1), "plan": map[string]any{"name": "pro", "trial": false},
		}},
		{"regions", "pin", []any{"eu", map[string]any{"us": []any{}}}},
		{"overrides", "pin", map[string]any{}},
		{"blocked", "pin", []any{}},
	} {
		delete(unasked.Flags, want.key)
		if value, source, err := ask(t.Context(), want.key, want.value); err != nil || source != want.source || !reflect.DeepEqual(value, want.value) {
			t.Errorf("%s = %#v from %v, error %v; want %#v from %s", want.key, value, source, err, want.value, want.source)
		}
	}
	for key := range unasked.Flags {
		t.Errorf("the test does not ask for %q", key)
	}
}
