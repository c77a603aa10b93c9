package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/show"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
	"github.com/readyfx/readyfx/flags/internal/pinfile"
	"github.com/readyfx/readyfx/internal/terminal"
)

// An Action is what [Repin] did about one key.
type Action string

// The first three change the pin file. The others are only reported.
const (
	Added   Action = "added"
	Changed Action = "changed"
	Dropped Action = "dropped"
	Kept    Action = "kept"
	Skipped Action = "skipped"
)

// A Step is an action and its cause.
type Step struct {
	Action Action
	Key    string
	Detail string // one line that is safe to print
}

// A Plan is the outcome of [Repin].
type Plan struct {
	Pins  pinfile.Pins
	Steps []Step // by key
	// Uncovered counts the calls with unresolved keys, unless every flag was pinned.
	Uncovered int
}

// Count returns the number of steps with an action.
func (p Plan) Count(action Action) int {
	n := 0
	for _, step := range p.Steps {
		if step.Action == action {
			n++
		}
	}
	return n
}

// Changes reports whether the plan's pins differ from those it began with.
func (p Plan) Changes() bool { return p.Count(Added)+p.Count(Changed)+p.Count(Dropped) > 0 }

// Repin returns production's values for the keys that the code uses or, with
// all, for every flag. It fails where [Check] does.
func Repin(in Input, all bool) (Plan, error) {
	if err := in.fitsPinFile(); err != nil {
		return Plan{}, err
	}
	inCode, used := usageOf(in.Sites).byKey, usageOf(in.pinnable(in.Sites))
	p := &planner{Input: in, usage: used, unseen: usageOf(in.pinnable(in.Unseen)), all: all, plan: Plan{Pins: pinfile.Pins{}}}

	keys := slices.AppendSeq(slices.Grow(slices.Collect(maps.Keys(inCode)), len(in.Pins.Pins)), maps.Keys(in.Pins.Pins))
	if all {
		keys = slices.AppendSeq(keys, maps.Keys(in.Production))
	} else {
		calls := map[Location]bool{}
		for _, site := range used.dynamic {
			if isAudited(site) {
				calls[locate(site)] = true
			}
		}
		p.plan.Uncovered = len(calls)
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	p.plan.Steps = make([]Step, 0, len(keys))
	for _, key := range keys {
		// A pin is copied when its turn comes, so that those which are dropped take no room.
		pin, pinned := in.Pins.Pins[key]
		if pinned {
			p.plan.Pins[key] = pin
		}
		_, exists := in.Production[key]
		if pinned || used.byKey[key] != nil || all && exists {
			p.decide(key)
		} else if vendor := inCode[key][0].Vendor; vendor != "" {
			p.step(Skipped, key, "pins do not serve calls of the "+vendor+" SDK")
		}
	}
	return p.plan, nil
}

// fitsPinFile is belongsTogether for the sites that the pin file serves, since
// another program's export would drop every pin.
func (in Input) fitsPinFile() error {
	if own := in.pinnable(in.Sites); len(own) > 0 {
		in.Sites = own
	}
	return in.belongsTogether()
}

// pinnable returns the sites that the pin file serves, or will once it is passed to
// flags.Module. If programs embed it, those that embed another are left out.
func (in Input) pinnable(sites []callsites.Site) []callsites.Site {
	embeds := func(site callsites.Site) bool { return slices.Contains(site.PinFiles, in.Pins.Name) }
	embedded := slices.ContainsFunc(in.Sites, embeds)
	return slices.DeleteFunc(slices.Clone(sites), func(site callsites.Site) bool {
		return site.Vendor != "" || embedded && !embeds(site) && !site.OtherPins && (site.NoModule || len(site.PinFiles) > 0)
	})
}

type planner struct {
	Input
	usage
	unseen usage
	all    bool
	plan   Plan
}

func (p *planner) decide(key string) {
	old := p.Pins.Pins[key]
	flag, exists := p.Production[key]
	sites := p.byKey[key]
	wanted := sites != nil || p.all && exists
	user := p.possibleUser(key)
	outcome, fits := p.outcome(flag, old.Value, sites)
	switch {
	case old.Static:
		if exists && fits && outcome.Unknown == "" && !flagvalue.Equal(old.Value, outcome.Value) {
			p.leave(key, "it is static, though production serves "+describeOutcome(outcome))
		}
	case !wanted && user == "":
		p.drop(key, "nothing uses it")
	case !exists && old.Value != nil && p.MayBeCut:
		p.leave(key, "production has no such flag, but YAML or TOML may have been cut short: if the flag is gone, remove the pin")
	case !exists && old.Value != nil:
		p.drop(key, "production has no such flag, so an outage would bring it back")
	case !exists:
		p.leave(key, "production has no such flag, but the code uses it")
	case !fits:
		p.leave(key, "the code reads it as another type than production's flag, which is "+describeType(flag))
	case outcome.Unknown != "":
		p.leave(key, "what most users get is unknown: "+terminal.Line(outcome.Unknown))
	case handsBack(outcome) && old.Value != nil:
		p.drop(key, strings.TrimSuffix("production hands back the caller's default"+audience(outcome)+": "+terminal.Line(flag.Invalid), ": "))
	case handsBack(outcome):
	case !serves(outcome.Value, sites):
		p.leave(key, fmt.Sprintf("production gives its calls the %s %s, which a pin gives only to calls of that type",
			flagvalue.TypeOf(outcome.Value), show.Value(outcome.Value)))
	case !flagvalue.Equal(old.Value, outcome.Value):
		p.set(key, outcome.Value)
	case !wanted:
		p.leave(key, "no site names it, but "+user+" may use it")
	}
}

// possibleUser puts into words what may use a key that no site names, or returns "".
func (p *planner) possibleUser(key string) string {
	if len(p.dynamic) > 0 {
		return "a dynamic site"
	}
	if site := p.unseen.possibleUser(key); site != nil {
		return locate(site).String() + ", which the packages or the build tags leave out,"
	}
	return ""
}

// serves reports whether a pin of value would reach a site, as far as their types are known.
func serves(value flagvalue.Value, sites []*callsites.Site) bool {
	return sites == nil || slices.ContainsFunc(sites, func(site *callsites.Site) bool {
		return site.Type == "" || flagvalue.Fits(value, site.Type)
	})
}

// outcome returns what production serves to the type that most of the sites
// read, among the types that the flag has. One with a value to pin comes first.
func (p *planner) outcome(flag exports.Flag, pinValue flagvalue.Value, sites []*callsites.Site) (exports.Outcome, bool) {
	votes := map[flagvalue.Type]int{}
	for _, site := range sites {
		if site.Type != "" {
			votes[site.Type]++
		}
	}
	if len(votes) == 0 {
		return p.untyped(flag, pinValue), true
	}
	types := slices.SortedFunc(maps.Keys(votes), func(a, b flagvalue.Type) int { return cmp.Or(votes[b]-votes[a], cmp.Compare(a, b)) })
	if outcome, found := firstToPin(flag, types); found {
		return outcome, true
	}
	for _, t := range types {
		if outcome, fits := flag.For(t); fits {
			return outcome, true
		}
	}
	return exports.Outcome{}, false
}

func (p *planner) set(key string, value flagvalue.Value) {
	pin, pinned := p.Pins.Pins[key]
	if pinned {
		before, after := show.Pair(pin.Value, value)
		p.step(Changed, key, before+" -> "+after)
	} else {
		p.step(Added, key, show.Value(value))
	}
	pin.Value = value
	p.plan.Pins[key] = pin
}

func (p *planner) drop(key, why string) {
	pin := p.Pins.Pins[key]
	if pin.Reason != "" {
		why += "; its reason was " + show.Value(pin.Reason)
	}
	p.step(Dropped, key, fmt.Sprintf("%s (%s)", show.Value(pin.Value), why))
	delete(p.plan.Pins, key)
}

// leave says why a key stays as it is, pinned or not.
func (p *planner) leave(key, why string) {
	if pin, pinned := p.Pins.Pins[key]; pinned {
		p.step(Kept, key, fmt.Sprintf("%s (%s)", show.Value(pin.Value), why))
	} else {
		p.step(Skipped, key, why)
	}
}

func (p *planner) step(action Action, key, detail string) {
	p.plan.Steps = append(p.plan.Steps, Step{action, key, detail})
}
