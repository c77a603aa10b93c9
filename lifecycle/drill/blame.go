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
	id   string // the same in each trial
	text string
}

func (tr *trial) currentStep() step {
	if isClosed(tr.started) {
		return step{"hold", tr.notReady()}
	}
	var frames stack
	for _, s := range tr.label.stacks() {
		if s.boots() {
			frames = s.step()
		}
	}
	var at string
	if own := frames.own(); len(own) > 0 {
		at = " in " + placeOf(own[0])
	}
	if hook := tr.hook.Load(); hook != nil {
		return step{*hook, "OnStart hook " + *hook + " is blocked" + at}
	}
	if len(frames) == 0 {
		return step{text: "the start is not over (" + tr.notReady() + ")"}
	}
	constructor := placeOf(frames.outermost())
	if at == " in "+constructor {
		at = ""
	}
	return step{frames.outermost().Function, "constructor or invoke " + constructor + " is blocked" + at}
}

func (tr *trial) notReady() string {
	if registry := tr.registry.Load(); registry != nil {
		return strings.Join(registry.Recorder().Snapshot().NotReady, "; ")
	}
	return "lifecycle.Module has not been built"
}

// blameDelay names what holds up the boot, and what that waits for.
func (tr *trial) blameDelay(verdict string) {
	s := tr.currentStep()
	asked := tr.askedFor()
	if len(asked) == 0 {
		// It may poll a status, or wait on a channel.
		asked = namesOf(tr.dependencies(), func(dep *watch.Dependency) bool {
			return tr.missesAtBoot(dep.Name) || !isClosed(tr.built) && !dep.Critical && dep.State() == watch.Connecting
		})
		verdict += ": " + s.text + tr.clause(", and may be waiting for ", asked)
	} else {
		verdict += ": " + s.text + tr.clause(", waiting for ", asked)
		tr.suspect(asked)
	}
	tr.failf("%s.\n%s", verdict, cmp.Or(tr.remedy(asked), remedyUnknown))

	if s.id != "" {
		tr.drill.convicted[tr.conviction(s)] = true
		for _, name := range tr.suspects {
			tr.drill.convicted[name+" "+s.id] = true
		}
	}
}

// blameFailure explains a boot that failed though no critical dependency was missing.
func (tr *trial) blameFailure(err error) {
	verdict := "the start failed"
	if !isClosed(tr.built) {
		verdict = "the application cannot be built"
	}
	if invoke := tr.build.failedInvoke.Load(); invoke != nil {
		verdict += ", in invoke " + *invoke
	}
	if hook := tr.hook.Load(); hook != nil && !strings.Contains(err.Error(), *hook) {
		verdict += ", in OnStart hook " + *hook // fx's own timeout names nothing
	}
	asked := tr.askedFor()
	tr.suspect(asked)
	verdict = fmt.Sprintf("%s%s: %v", verdict, tr.clause(", after asking in vain for ", asked), redact.Error(err))
	if panicked, ok := errs.As[*bounded.PanicError](err); ok && !isClosed(tr.built) {
		verdict += "\n" + string(panicked.Stack)
	}
	remedy := tr.remedy(asked)
	if remedy == "" && tr.fault != Dying {
		remedy = tr.remedy(tr.faulted)
	}
	tr.failf("%s", strings.TrimSpace(verdict+"\n"+remedy))
}

// askedFor returns the dependencies that the boot waits or has waited for in vain
// or, if there are none, those that have refused it a call.
func (tr *trial) askedFor() []string {
	registry := tr.registry.Load()
	if registry == nil {
		return nil
	}
	booting := tr.retried()
	var background, refusing []string
	for _, w := range tr.waitsUnderWay() {
		if w.booting {
			booting = append(booting, w.name)
		} else {
			background = append(background, w.name)
		}
	}
	for _, dep := range registry.Recorder().Snapshot().Dependencies {
		tr.locked(func() {
			if dep.Calls.Refused > 0 || tr.waitedFor[dep.Name] {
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

func (tr *trial) suspect(names []string) {
	tr.suspects = namesOf(tr.dependencies(), func(dep *watch.Dependency) bool {
		return !dep.Critical && slices.Contains(names, dep.Name)
	})
}

func (tr *trial) clause(lead string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return lead + tr.describe(names)
}

func (tr *trial) remedy(names []string) (remedy string) {
	for _, dep := range tr.dependencies() {
		switch {
		case !slices.Contains(names, dep.Name):
		case !dep.Critical:
			return remedyOptional
		case !isClosed(tr.built):
			remedy = remedyCritical
		}
	}
	return remedy
}
