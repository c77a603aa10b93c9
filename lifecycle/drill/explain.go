package drill

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/watch"
)

const (
	remedyOptional = "An optional dependency may never come: use it from a goroutine (Handle.Run), fall back on deps.ErrUnavailable, or declare it critical."
	remedyCritical = "A critical dependency is Up before the OnStart hooks, and in constructors only with deps.Eager."
	remedyStop     = "A service must stop during an outage too: on deps.ErrUnavailable, log what is lost and go on."
	remedyUnknown  = "If it waits for a server, declare that as a dependency. If it is only slow, raise drill.Within."
)

// step is what a boot is busy with.
type step struct {
	id   string // It is the same in each scenario.
	text string
}

func (sc *scenario) currentStep() step {
	if isClosed(sc.started) {
		return step{"hold", sc.notReady()}
	}
	var frames stack
	for _, s := range sc.stacks() {
		if s.boots() {
			frames = s.step()
		}
	}
	var at string
	if own := frames.own(); len(own) > 0 {
		at = " in " + placeOf(own[0])
	}
	if hook := sc.hook.Load(); hook != nil {
		return step{*hook, "OnStart hook " + *hook + " is blocked" + at}
	}
	if len(frames) == 0 {
		return step{text: "the start is not over (" + sc.notReady() + ")"}
	}
	constructor := placeOf(frames.outermost())
	if at == " in "+constructor {
		at = ""
	}
	return step{frames.outermost().Function, "constructor or invoke " + constructor + " is blocked" + at}
}

func (sc *scenario) notReady() string {
	if registry := sc.registry.Load(); registry != nil {
		return strings.Join(registry.Recorder().Snapshot().NotReady, "; ")
	}
	return "lifecycle.Module has not been built"
}

// explainDelay names what holds up the boot, and what that waits for.
func (sc *scenario) explainDelay(verdict string) {
	s := sc.currentStep()
	asked := sc.askedFor()
	if len(asked) == 0 {
		// It may poll a status, or wait on a channel.
		asked = namesOf(sc.dependencies(), func(dep *watch.Dependency) bool {
			return sc.missesAtBoot(dep.Name) || !isClosed(sc.built) && !dep.Critical && dep.State() == watch.Connecting
		})
		verdict += ": " + s.text + sc.clause(", and may be waiting for ", asked)
	} else {
		verdict += ": " + s.text + sc.clause(", waiting for ", asked)
		sc.suspect(asked)
	}
	sc.failf("%s.\n%s", verdict, cmp.Or(sc.remedy(asked), remedyUnknown))

	if s.id != "" {
		sc.drill.knownBlocking[sc.blockingKey(s)] = true
		for _, name := range sc.suspects {
			sc.drill.knownBlocking[name+" "+s.id] = true
		}
	}
}

// explainFailure explains a boot that failed though no critical dependency was missing.
func (sc *scenario) explainFailure(err error) {
	verdict := "the start failed"
	if !isClosed(sc.built) {
		verdict = "the application cannot be built"
	}
	if invoke := sc.build.failedInvoke.Load(); invoke != nil {
		verdict += ", in invoke " + *invoke
	}
	if hook := sc.hook.Load(); hook != nil && !strings.Contains(err.Error(), *hook) {
		verdict += ", in OnStart hook " + *hook // The timeout of fx itself names nothing.
	}
	asked := sc.askedFor()
	sc.suspect(asked)
	verdict = fmt.Sprintf("%s%s: %v", verdict, sc.clause(", after asking in vain for ", asked), redact.Error(err))
	if panicked, ok := errs.As[*bounded.PanicError](err); ok && !isClosed(sc.built) {
		verdict += "\n" + string(panicked.Stack)
	}
	remedy := sc.remedy(asked)
	if remedy == "" && sc.fault != Dying {
		remedy = sc.remedy(sc.faulted)
	}
	sc.failf("%s", strings.TrimSpace(verdict+"\n"+remedy))
}

// askedFor returns the dependencies that the boot waits or has waited for in vain
// or, if there are none, those that have refused it a call.
func (sc *scenario) askedFor() []string {
	registry := sc.registry.Load()
	if registry == nil {
		return nil
	}
	booting := sc.retried()
	var background, refusing []string
	for _, w := range sc.waitsUnderWay() {
		if w.booting {
			booting = append(booting, w.name)
		} else {
			background = append(background, w.name)
		}
	}
	for _, dep := range registry.Recorder().Snapshot().Dependencies {
		sc.locked(func() {
			if dep.Calls.Refused > 0 || sc.waitedFor[dep.Name] {
				refusing = append(refusing, dep.Name)
			}
		})
	}
	if len(booting) == 0 {
		booting = append(refusing, background...)
	}
	slices.Sort(booting)
	return slices.Compact(booting)
}

func (sc *scenario) suspect(names []string) {
	sc.suspects = namesOf(sc.dependencies(), func(dep *watch.Dependency) bool {
		return !dep.Critical && slices.Contains(names, dep.Name)
	})
}

func (sc *scenario) clause(lead string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return lead + sc.describe(names)
}

func (sc *scenario) remedy(names []string) (remedy string) {
	for _, dep := range sc.dependencies() {
		switch {
		case !slices.Contains(names, dep.Name):
		case !dep.Critical:
			return remedyOptional
		case !isClosed(sc.built):
			remedy = remedyCritical
		}
	}
	return remedy
}
