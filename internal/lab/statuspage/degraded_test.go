//go:build long

package statuspage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"github.com/open-feature/go-sdk/openfeature/memprovider"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/flags"
)

var update = flag.Bool("update", false, "write docs/images/status.png")

const pins = `{"version": 1, "flags": {
	"new-checkout": {"value": true},
	"max-quantity": {"value": 100},
	"batch-size": {"value": 200, "static": true, "reason": "on the checkpoint path"}
}}`

func liveFlags(context.Context) (openfeature.FeatureProvider, error) {
	return memprovider.NewInMemoryProvider(map[string]memprovider.InMemoryFlag{
		"new-checkout": {State: memprovider.Enabled, DefaultVariant: "on", Variants: map[string]any{"on": true}},
		"max-quantity": {State: memprovider.Enabled, DefaultVariant: "low", Variants: map[string]any{"low": int64(10)}},
	}), nil
}

type prices struct{}

func newPrices() *prices { time.Sleep(400 * time.Millisecond); return new(prices) }

func loadCatalog(context.Context) error { time.Sleep(250 * time.Millisecond); return nil }

func TestDegradedService(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	var use struct {
		fx.In
		Events   *deps.Handle[*server] `name:"events"`
		Payments *deps.Handle[*server] `name:"payments"`
		Cache    *deps.Handle[*server] `name:"cache"`
		Client   *openfeature.Client
		Flags    *flags.Provider
	}
	postgres, events := &server{connectsIn: 700 * time.Millisecond}, &server{connectsIn: 1100 * time.Millisecond}
	s := newService(t, fx.Populate(&use),
		critical("postgres", postgres), critical("cache", &server{connectsIn: 120 * time.Millisecond}),
		optional("events", events, deps.Impact("Orders are stored, but the warehouse does not hear of them.")),
		optional("payments", &server{connectsIn: 300 * time.Millisecond}, deps.Impact("Customers can pay only by invoice.")),
		fx.Provide(newPrices), fx.Invoke(func(*prices) {}),
		flags.Module(flags.Config{Pins: []byte(pins), Provider: liveFlags, Domain: t.Name(), Timeout: -1}),
		fx.Invoke(func(lc fx.Lifecycle) { lc.Append(fx.StartHook(loadCatalog)) }))
	ctx := b.ctx
	must(t, s.Start(ctx))
	must(t, errors.Join(use.Flags.Wait(ctx), use.Events.Wait(ctx), use.Payments.Wait(ctx)))
	go func() { // The stop ends it, and waits for it.
		_ = use.Events.Run(context.Background(), func(intake, _ context.Context, _ *server) error { <-intake.Done(); return nil })
	}()
	b.open(s.url(t))
	b.see("h1", "✓ Healthy")
	b.see("#dependencies", "1 consumer running")
	postgres.fail(deps.Warn(errors.New("the server is read-only")))
	b.see("header", "▲ Degraded", "postgres (critical) has a warning: the server is read-only", "Without it:")
	postgres.fail(nil)
	b.see("#changes", "cleared postgres warning, was in trouble for")

	call := func(h *deps.Handle[*server], times int, result error) {
		for range times {
			_ = h.Do(ctx, func(context.Context, *server) error { return result })
		}
	}
	call(use.Cache, 1840, nil)
	call(use.Events, 412, nil)
	call(use.Payments, 96, nil)
	for range 230 {
		use.Client.Boolean(ctx, "new-checkout", false, openfeature.EvaluationContext{})
		use.Client.Int(ctx, "max-quantity", 1, openfeature.EvaluationContext{})
		use.Client.Int(ctx, "batch-size", 1, openfeature.EvaluationContext{})
	}
	s.Heartbeat("outbox", 50*time.Second).Beat()
	events.fail(errors.New("dial tcp 10.0.3.17:4222: connect: connection refused"))
	b.see("header", "▲ Degraded", "events (optional) has been down for")
	call(use.Events, 37, nil)
	call(use.Payments, 12, errors.New("POST /v1/charges: 502 Bad Gateway"))

	b.see("header", "2 of 5", "payments (optional) fails the service's calls", "Flag max-quantity has drifted")
	b.see("#dependencies tbody", "▲ down events", "37 failed unsent", "connection refused")
	b.see("#dependencies tbody + tbody", "▲ calls fail payments", "up since", "circuit", "502 Bad Gateway")
	b.see("#start", "ready at", "critical postgres", "loadCatalog", "◀ held readiness")
	b.see("#changes", "UTC ▲ down events", "open payments circuit", "502 Bad Gateway")
	b.lacks("main", "breaker", "shed", "ticket")
	b.see("#flags", "max-quantity 10 flag service", "100 ▲ drift", "on the checkpoint path")
	b.see("#heartbeats", "outbox")
	b.want(`document.querySelectorAll(".held").length === 1`)
	// The hook's bar lies between the end of the critical bars and the line.
	b.want(`(box => box(".hook rect").left >= box(".critical rect").right - 5 && box(".hook rect").right <= box(".hook line").right + 1 &&
		box(".hook rect").width > 0)(s => document.querySelector(s).getBoundingClientRect())`)
	shot := b.look("degraded")
	if *update {
		must(t, os.WriteFile("../../../docs/images/status.png", shrink(t, shot), 0o644))
	}
	b.lookEverywhere("degraded")
}

// shrink keeps a PNG's 256 commonest colours.
func shrink(t *testing.T, shot []byte) []byte {
	full, err := png.Decode(bytes.NewReader(shot))
	must(t, err)
	counts := map[color.Color]int{}
	for y := range full.Bounds().Dy() {
		for x := range full.Bounds().Dx() {
			counts[full.At(x, y)]++
		}
	}
	colours := slices.SortedFunc(maps.Keys(counts), func(a, b color.Color) int { return cmp.Compare(counts[b], counts[a]) })
	small := image.NewPaletted(full.Bounds(), colours[:min(256, len(colours))])
	draw.Draw(small, small.Rect, full, image.Point{}, draw.Src)
	var out bytes.Buffer
	must(t, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&out, small))
	return out.Bytes()
}
