package main

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/examples/internal/stage"
	"github.com/readyfx/readyfx/internal/long"
	"github.com/readyfx/readyfx/internal/parallel"
)

var quiet = slog.New(slog.DiscardHandler)

func TestMain(m *testing.M) {
	parallel.Allow(16)
	m.Run()
}

func TestScenes(t *testing.T) {
	t.Parallel()
	for _, sc := range scenes {
		t.Run(sc.title, func(t *testing.T) {
			if strings.Contains(sc.title, "audit") {
				long.Test(t) // It builds flagaudit, and runs it three times.
			}
			t.Parallel()
			if err := sc.run(t.Context(), t.Output(), quiet); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestSurpriseFailsTheDemo(t *testing.T) {
	t.Parallel()
	surprises := []scene{
		{"an outcome differs", func(ctx context.Context, s *environment) error {
			svc, _, err := s.start(ctx, withReadyfx, s.config())
			if err != nil {
				return err
			}
			err = s.Redis.Set(stage.Cut)
			placed := svc.order(ctx)
			s.expect(placed.created(), withReadyfx, "POST /orders: %v", placed)
			return err
		}},
		{"it cannot go on", func(context.Context, *environment) error { return errors.New("no stage") }},
		{"all is well", func(context.Context, *environment) error { return nil }},
	}
	var out strings.Builder
	err := playAll(t.Context(), &out, quiet, surprises)
	if err == nil || !strings.Contains(err.Error(), "2 of 3 scenes") {
		t.Errorf("got error %v, want 2 of 3 scenes to fail", err)
	}
	for _, want := range []string{"UNEXPECTED: POST /orders: 503", "FAILED: no stage"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("output lacks %q:\n%s", want, &out)
		}
	}
}
