package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/readyfx/readyfx/examples/internal/stage"
	"github.com/readyfx/readyfx/examples/orders/production"
)

// patience bounds every wait for something that should happen.
const patience = 20 * time.Second

// A scene is one outage. It reports outcomes through its environment's timeline, and
// returns an error only when it cannot go on.
type scene struct {
	title string
	play  func(context.Context, *environment) error
}

// An environment is what one scene runs in: healthy servers and a timeline.
type environment struct {
	*stage.Stage
	*timeline
	log      *slog.Logger
	services []*service
}

func newEnvironment(out io.Writer, log *slog.Logger) (*environment, error) {
	servers, err := stage.Start(production.Flags)
	if err != nil {
		return nil, err
	}
	return &environment{Stage: servers, timeline: &timeline{out: out, began: time.Now()}, log: log}, nil
}

// close stops the services that still run, then the servers.
func (s *environment) close() error {
	defer s.Close()
	var errs []error
	for _, svc := range slices.Backward(s.services) {
		errs = append(errs, svc.stop())
	}
	return errors.Join(errs...)
}

// inflict sets a proxy's fault and says so.
func (s *environment) inflict(proxy *stage.Proxy, fault stage.Fault, what string) error {
	if err := proxy.Set(fault); err != nil {
		return err
	}
	s.note(world, "%s", what)
	return nil
}

func playAll(ctx context.Context, out io.Writer, log *slog.Logger, scenes []scene) error {
	fmt.Fprintln(out, "One orders service, wired twice: with plain fx and with readyfx. Every line is observed now.")
	failed := 0
	for i, sc := range scenes {
		fmt.Fprintf(out, "\n%d. %s\n", i+1, sc.title)
		err := sc.run(ctx, out, log)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			fmt.Fprintf(out, "   FAILED: %v\n", err)
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d scenes did not go as expected; -v shows the service's logs", failed, len(scenes))
	}
	fmt.Fprintf(out, "\nAll %d scenes went as expected. The service is in examples/orders; -serve lets you break it yourself.\n", len(scenes))
	return nil
}

func (sc scene) run(ctx context.Context, out io.Writer, log *slog.Logger) error {
	s, err := newEnvironment(out, log)
	if err != nil {
		return err
	}
	err = sc.play(ctx, s)
	return errors.Join(err, s.err(), s.close())
}

// eventually polls until done reports true, and reports whether it did in time.
func eventually(ctx context.Context, done func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !done() {
		if !pause(ctx, 25*time.Millisecond) {
			return false
		}
	}
	return true
}

// pause reports whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
