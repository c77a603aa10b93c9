package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/status"
)

func TestHooksErrorsAreMasked(t *testing.T) {
	leak := errors.New("dial store://app:hunter2@db: refused")
	fails := func(context.Context) error { return leak }
	for name, hook := range map[string]fx.Hook{
		"OnStart":           {OnStart: fails},
		"OnStart, too late": {OnStart: func(ctx context.Context) error { <-ctx.Done(); return leak }},
		"OnStop":            {OnStop: fails},
	} {
		t.Run(name, func(t *testing.T) {
			withHarness(t, func(r *harness) {
				r.build(appending(hook))
				if err := errors.Join(r.start(), r.stop()); !errors.Is(err, leak) || strings.Contains(err.Error(), "hunter2") {
					r.Errorf("got error %v\nwant the hook's own, without its password", err)
				}
			})
		})
	}
}

func TestHoldsAndHeartbeatsAreMasked(t *testing.T) {
	withHarness(t, func(r *harness) {
		const leak = "store://app:hunter2@db"
		var recorder *status.Recorder
		r.build(fx.Populate(&recorder))
		r.must(r.start())
		release := r.service.Hold("warming up from " + leak)
		r.service.Heartbeat("reading "+leak, time.Second)
		time.Sleep(2 * time.Second)
		shown := fmt.Sprint(recorder.Snapshot())
		release()
		r.must(r.stop())
		for _, text := range []string{shown, r.log.String()} {
			if strings.Contains(text, "hunter2") || !holdsAll(text, []string{"warming up from store://", "reading store://"}) {
				r.Errorf("want both names, without the password, in:\n%s", text)
			}
		}
	})
}
