package flags

import (
	"context"
	_ "embed"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

//go:embed testdata/pins.json
var testPins []byte

var anyone openfeature.EvaluationContext

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
	// blocker, if set, is waited for by each write, as a full pipe would be.
	blocker atomic.Pointer[<-chan struct{}]
}

func (b *logBuffer) Write(p []byte) (int, error) {
	if blocker := b.blocker.Load(); blocker != nil {
		<-*blocker
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) count(part string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), part)
}

// A service is a started application inside a synctest bubble.
type service struct {
	t        *testing.T
	app      *fx.App
	client   *openfeature.Client
	provider *Provider
	registry *deps.Registry
	log      logBuffer
}

func start(t *testing.T, cfg Config, more ...fx.Option) *service {
	t.Helper()
	register := func(_ string, p *Provider) (*openfeature.Client, error) {
		if err := p.Init(anyone); err != nil {
			return nil, err
		}
		return clientOf(p)
	}
	s := &service{t: t}
	cfg.Pins = testPins
	s.app = fx.New(fx.NopLogger,
		fx.Supply(slog.New(slog.NewTextHandler(&s.log, nil))),
		lifecycle.Module(lifecycle.Config{}),
		module(fx.Supply(cfg), register),
		fx.Options(more...),
		fx.Populate(&s.client, &s.provider, &s.registry))
	began := time.Now()
	if err := s.app.Start(context.Background()); err != nil {
		t.Fatal(err)
	}
	if took := time.Since(began); took > 0 {
		t.Errorf("start waited for %v", took)
	}
	t.Cleanup(func() { s.stop() })
	synctest.Wait()
	return s
}

func (s *service) stop() time.Duration {
	began := time.Now()
	_ = s.app.Stop(context.Background())
	return time.Since(began)
}

// hang returns a channel that blocks until the test is over.
func hang(t *testing.T) <-chan struct{} { return t.Context().Done() }

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (s *service) wantStatus(state deps.State, cause string) {
	s.t.Helper()
	got := s.registry.Snapshot()[0]
	if got.State != state || cause != "" && (got.Err == nil || !strings.Contains(got.Err.Error(), cause)) {
		s.t.Errorf("status is %v (%v), want %v (%s)", got.State, got.Err, state, cause)
	}
}

// wantBool evaluates a flag and checks its value and source, "" being the provider.
func (s *service) wantBool(key string, defaultValue, want bool, source string) (cause string) {
	s.t.Helper()
	got, err := s.client.BooleanValueDetails(context.Background(), key, defaultValue, anyone)
	from, _ := got.FlagMetadata.GetString(sourceKey)
	cause, _ = got.FlagMetadata.GetString(causeKey)
	if err != nil || got.Value != want || from != source {
		s.t.Errorf("%s = %v from %q (%s), error %v; want %v from %q", key, got.Value, from, cause, err, want, source)
	}
	return cause
}

func wantContains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q lacks %q", text, part)
	}
}

func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}
