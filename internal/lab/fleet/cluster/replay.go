package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/readyfx/readyfx/internal/lab/fleet/report"
)

// wirings are the values of the replica's -wiring flag. The chart shows the first two.
var wirings = []string{"readyfx", "usual", "tuned"}

// calm is how long the load runs before the fault, and after the fleets have recovered.
const calm = 15 * time.Second

// A replay runs one scenario on a fleet of each wiring, side by side, so that all get the same machines.
type replay struct {
	scenario
	ns       namespace
	manifest *manifest
	images   images
	fleets   []*fleet
}

func (r *replay) run(ctx context.Context) (report.Scenario, error) {
	for _, wiring := range wirings {
		r.fleets = append(r.fleets, &fleet{wiring: wiring, ns: r.ns, manifest: r.manifest.named(wiring)})
	}
	for _, step := range []func(context.Context) error{r.deploy, r.beginFault, r.endFault, r.collect} {
		if err := step(ctx); err != nil {
			return report.Scenario{}, err
		}
	}
	result := report.Scenario{Title: r.title, Note: r.note}
	for _, f := range r.fleets {
		log.Printf("%s: failed requests, by cause: %v", f.wiring, f.log.Failures())
		result.Runs = append(result.Runs, report.Run{
			Wiring: f.wiring, Fault: f.faultEnded - f.faultBegan, Figures: r.figures(f.outcome), Points: f.timeline(f.samples),
		})
	}
	return result, nil
}

// deploy returns when every fleet has served the load for a while.
func (r *replay) deploy(ctx context.Context) error {
	// The controller gives a new namespace its service account, without which pods are refused.
	if err := wait.PollUntilContextTimeout(ctx, time.Second, patience, true, func(ctx context.Context) (bool, error) {
		_, err := r.ns.api.call(ctx, http.MethodGet, r.ns.path("api/v1", "serviceaccounts/default"), nil, nil)
		if errors.Is(err, errNotFound) {
			return false, nil
		}
		return true, err
	}); err != nil {
		return err
	}
	if err := r.each(func(f *fleet) error { return f.createBackends(ctx, r.images) }); err != nil {
		return err
	}
	if err := r.await(ctx, "the backends are ready", func(f *fleet) bool { return readySince(f.backends) != nil }); err != nil {
		return err
	}
	if err := r.each(func(f *fleet) error { return f.createReplicas(ctx, r.images.old) }); err != nil {
		return err
	}
	if err := r.await(ctx, "every replica is ready", func(f *fleet) bool { return f.settled(r.images.old) }); err != nil {
		return err
	}
	if err := r.each(func(f *fleet) error { return f.startLoad(ctx, r.lanes) }); err != nil {
		return err
	}
	return r.await(ctx, "the load has run for a while", func(f *fleet) bool { return f.now() >= calm })
}

// beginFault returns when the fault has lasted its time.
func (r *replay) beginFault(ctx context.Context) error {
	if err := r.each(func(f *fleet) (err error) {
		f.faultBegan, f.restartsBefore = f.now(), f.totalRestarts()
		if r.broken != "" {
			err = f.control(ctx, http.MethodPost, "/break/"+r.broken, nil, nil)
		}
		if r.rollout != noRollout && err == nil {
			err = f.setImage(ctx, r.images.new)
		}
		return err
	}); err != nil {
		return err
	}
	return r.await(ctx, "the fault has lasted its time", func(f *fleet) bool {
		return f.now() >= f.faultBegan+r.lasts && (r.rollout != wholeRollout || f.settled(r.images.new))
	})
}

// endFault returns when every fleet has been whole again for a while.
func (r *replay) endFault(ctx context.Context) error {
	if err := r.each(func(f *fleet) (err error) {
		f.replaced = len(f.serving(r.images.new))
		if r.broken != "" {
			err = f.control(ctx, http.MethodPost, "/mend/"+r.broken, nil, nil)
		}
		f.faultEnded = f.now()
		return err
	}); err != nil {
		return err
	}
	image := r.images.new
	if r.rollout == noRollout {
		image = r.images.old
	}
	if err := r.await(ctx, "every fleet is whole again", func(f *fleet) bool { return f.settled(image) }); err != nil {
		return err
	}
	whole := time.Now()
	return r.await(ctx, "the load has run on for a while", func(*fleet) bool { return time.Since(whole) >= calm })
}

func (r *replay) collect(ctx context.Context) error {
	return r.each(func(f *fleet) error {
		if err := f.control(ctx, http.MethodDelete, "/load", nil, &f.log); err != nil {
			return err
		}
		if err := f.control(ctx, http.MethodGet, "/orders", nil, &f.rows); err != nil {
			return err
		}
		if f.finalPods = f.serving(""); len(f.finalPods) == 0 {
			return errors.New("no replica serves at the end")
		}
		header, err := f.ns.callPod(ctx, f.finalPods[0].Name, trafficPort, http.MethodGet, "/livez", nil, nil)
		if err != nil {
			return err
		}
		f.revision, f.restartsDuring = header.Get("X-App-Revision"), f.totalRestarts()-f.restartsBefore
		f.fewestServing = slices.MinFunc(f.samples, func(a, b sample) int { return a.serving - b.serving }).serving
		return f.check()
	})
}

// each takes a step with every fleet at once.
func (r *replay) each(step func(*fleet) error) error {
	errs := make([]error, len(r.fleets))
	var running sync.WaitGroup
	for i, f := range r.fleets {
		running.Go(func() {
			if err := step(f); err != nil {
				errs[i] = fmt.Errorf("the %s fleet: %w", f.wiring, err)
			}
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

// await looks at the pods once a second, until holds is true of every fleet.
func (r *replay) await(ctx context.Context, what string, holds func(*fleet) bool) error {
	log.Print("waiting until ", what)
	err := wait.PollUntilContextTimeout(ctx, time.Second, patience, true, func(ctx context.Context) (bool, error) {
		pods, err := r.ns.pods(ctx)
		if err != nil {
			return false, err
		}
		err = r.each(func(f *fleet) error { return f.observe(pods) })
		return !slices.ContainsFunc(r.fleets, func(f *fleet) bool { return !holds(f) }), err
	})
	if err == nil {
		return nil
	}
	causes := []error{fmt.Errorf("waiting until %s: %w", what, err)}
	for _, f := range r.fleets {
		causes = append(causes, f.waitingFor()...)
	}
	return errors.Join(causes...)
}
