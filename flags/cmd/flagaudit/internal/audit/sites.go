package audit

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/show"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
	"github.com/readyfx/readyfx/internal/terminal"
)

const (
	ignoreSite = "mark the call with //flagaudit:ignore REASON"
	runPin     = "run flagaudit pin"
)

func (c *checker) unknownKey(site *callsites.Site) {
	remedy := "list its keys with //flagaudit:keys a,b, or pin every flag with flagaudit pin --all and " + ignoreSite
	if site.Vendor != "" || site.NoModule {
		remedy = "list its keys with //flagaudit:keys a,b, or " + ignoreSite
	}
	c.add(Finding{Location: locate(site), Type: site.Type}, Unresolved, "unresolved site"+because(site), remedy)
}

// about returns the place and the fallback of a site whose key is known.
func (c *checker) about(site *callsites.Site) Finding {
	about := Finding{Location: locate(site), Key: &site.Key, Type: site.Type, reads: site.Reads}
	switch pin := c.Pins.Pins[site.Key]; {
	case flagvalue.Fits(pin.Value, site.Type):
		about.Fallback = pinFallback(pin)
		about.Related = []Location{c.Pins.locate(site.Key)}
	case site.DefaultKnown && site.Type != "":
		about.Fallback = &Fallback{FromDefault, site.Default}
	}
	return about
}

func (c *checker) judgeSite(site *callsites.Site) {
	about := c.about(site)
	flag, exists := c.Production[site.Key]
	outcome, fits := answer(flag, site)
	if fits && exists {
		about.Production = &outcome
	} else if exists {
		about.Production = &flag.Outcome
	}

	pin, pinned := c.Pins.Pins[site.Key]
	if pinned && site.Type != "" && !flagvalue.Fits(pin.Value, site.Type) && (!fits || !c.pinServesOthers(site.Key)) {
		mismatch := about
		mismatch.Related = []Location{c.Pins.locate(site.Key)}
		c.add(mismatch, PinType,
			fmt.Sprintf("%s is read as %s, but its pin (%s) is the %s %s, so the call falls back to %s",
				show.Key(site.Key), site.Type, mismatch.Related[0], flagvalue.TypeOf(pin.Value), show.Value(pin.Value), describe(about)),
			"correct the call or the pin, or "+runPin)
	}
	if flag.Invalid != "" {
		c.add(about, InvalidFlag, fmt.Sprintf("production's flag %s is invalid: %s", show.Key(site.Key), terminal.Line(flag.Invalid)),
			"correct the flag")
	}
	switch {
	case !exists:
		c.missingKey(about, describeRefusal(site, about), "create the flag, or remove the call")
		remedy := "create the flag, or " + runPin + " to drop the pin"
		if c.MayBeCut {
			remedy = "check that the export is whole, then create the flag or remove the pin"
		}
		c.comparePinWithRefusal(site, about, remedy)
	case site.Type == "":
		c.add(about, Unresolved, "unresolved site of "+show.Key(site.Key)+because(site),
			"call the method of one type, or "+ignoreSite)
	case !fits:
		remedy := "call the method of the flag's type, or change the flag"
		if site.Type == flagvalue.Boolean {
			remedy = cmp.Or(flag.BooleanRemedy, remedy)
		}
		c.add(about, FlagType,
			fmt.Sprintf("%s is read as %s, but production's flag is %s, so %s",
				show.Key(site.Key), site.Type, describeType(flag), describeRefusal(site, about)),
			remedy)
		c.comparePinWithRefusal(site, about, remedy)
	default:
		c.compare(site, about, outcome)
	}
}

// compare judges the fallback of a site that production can answer.
func (c *checker) compare(site *callsites.Site, about Finding, outcome exports.Outcome) {
	pinned := about.Fallback != nil && about.Fallback.Origin != FromDefault
	if !pinned && outcome.Unknown == "" {
		c.compareSecondFallbacks(site, about, outcome)
	} else if pinned && site.Doubt != "" {
		c.compareUnderDoubt(site, about, outcome)
	}
	switch {
	case pinned && about.Fallback.Origin == FromStatic:
		// A static pin is served with the service up or down, so it is judged once, in the pin file.
	case outcome.Unknown != "":
		c.add(about, UnknownMajority,
			fmt.Sprintf("%s falls back to %s, and what most users get from production is unknown: %s",
				show.Key(site.Key), describe(about), terminal.Line(outcome.Unknown)),
			"check that this fallback is safe for everybody, then "+ignoreSite)
	case handsBack(outcome):
		if pinned {
			c.comparePinWithDefault(site, about)
		}
	case about.Fallback == nil:
		c.add(about, Unresolved,
			fmt.Sprintf("unresolved site of %s%s; production serves %s%s",
				show.Key(site.Key), because(site), show.Value(outcome.Value), audience(outcome)),
			"make the default a constant, or "+ignoreSite+c.orPin(site))
	case !flagvalue.Equal(about.Fallback.Value, outcome.Value):
		fallback, served := show.Pair(about.Fallback.Value, outcome.Value)
		remedy := "change the default to production's value"
		if site.Literal == nil {
			remedy = cmp.Or(site.HowToSet, remedy)
		} else if _, hasPin := c.Pins.Pins[site.Key]; !hasPin {
			about.Literal = site.Literal
			remedy += " (try --fix)"
		}
		switch {
		case site.Vendor == "" && !flagvalue.Fits(outcome.Value, site.Type):
			remedy = fmt.Sprintf("use a %s call, since no pin can give this value to this one, or %s", flagvalue.TypeOf(outcome.Value), remedy)
		case pinned:
			remedy = runPin + " to update the pin"
		case c.pinServesOthers(site.Key):
			remedy += ", since the key's pin serves its calls of another type"
		default:
			remedy += c.orPin(site)
		}
		c.add(about, FallbackDiffers,
			fmt.Sprintf("%s falls back to %s, but production serves %s%s",
				show.Key(site.Key), describeAs(about, fallback), served, audience(outcome)),
			remedy)
	}
}

// comparePinWithDefault judges a pin where production hands back the caller's default.
func (c *checker) comparePinWithDefault(site *callsites.Site, about Finding) {
	const remedy = runPin + " to drop the pin"
	switch {
	case !site.DefaultKnown:
		c.add(about, Unresolved,
			fmt.Sprintf("unresolved site of %s%s; it falls back to %s, but production hands back the call's default%s",
				show.Key(site.Key), because(site), describe(about), audience(*about.Production)),
			remedy)
	case !flagvalue.Equal(about.Fallback.Value, site.Default):
		pin, own := show.Pair(about.Fallback.Value, site.Default)
		c.add(about, FallbackDiffers,
			fmt.Sprintf("%s falls back to %s, but production hands back the call's default %s%s",
				show.Key(site.Key), describeAs(about, pin), own, audience(*about.Production)),
			remedy)
	}
}

func (c *checker) missingKey(about Finding, effect, remedy string) {
	if near, ok := c.speller.nearest(*about.Key); ok {
		remedy = fmt.Sprintf("did you mean %s? If not, %s", show.Key(near), remedy)
	}
	c.add(about, MissingKey, fmt.Sprintf("production has no flag %s, so %s", show.Key(*about.Key), effect), remedy)
}

// compareDefaults reports a key once for each type whose calls disagree in an outage.
func (c *checker) compareDefaults(sites []*callsites.Site) {
	if len(sites) < 2 {
		return
	}
	first := map[flagvalue.Type]*callsites.Site{}
	reported := map[flagvalue.Type]bool{}
	for _, site := range sites {
		about := c.about(site)
		if about.Fallback == nil || about.Fallback.Origin != FromDefault {
			continue
		}
		kind := site.Type
		if kind == flagvalue.Int {
			kind = flagvalue.Float // one flag can answer both
		}
		other := cmp.Or(first[kind], site)
		first[kind] = other
		if reported[kind] || flagvalue.Equal(site.Default, other.Default) {
			continue
		}
		reported[kind] = true
		about.Related = []Location{locate(other)}
		here, there := show.Pair(site.Default, other.Default)
		c.add(about, MixedDefaults,
			fmt.Sprintf("%s has different defaults and no pin: %s here, %s at %s", show.Key(site.Key), here, there, locate(other)),
			"give its calls one default"+c.orPin(site))
	}
}

func because(site *callsites.Site) string {
	if site.Unresolved == "" {
		return ""
	}
	return ": " + terminal.Line(site.Unresolved)
}

// describe puts a site's fallback into words.
func describe(about Finding) string {
	if about.Fallback == nil {
		return "an unresolved value"
	}
	return describeAs(about, show.Value(about.Fallback.Value))
}

func describeAs(about Finding, value string) string {
	if about.Fallback.Origin == FromDefault {
		return "its default " + value
	}
	return fmt.Sprintf("its pin %s (%s)", value, about.Related[0])
}

func audience(outcome exports.Outcome) string {
	if outcome.Plurality > 0 {
		return fmt.Sprintf(" to the largest share of users (%.0f%%)", 100*outcome.Plurality)
	}
	if outcome.Serves == exports.ServesVaries {
		return " to most users"
	}
	return ""
}

func describeType(flag exports.Flag) string {
	if flag.ByType != nil {
		var types []string
		for _, t := range everyType {
			if _, fits := flag.For(t); fits {
				types = append(types, string(t))
			}
		}
		if len(types) > 0 {
			return strings.Join(types, " or ") + ", serving " + describeOutcome(flag.Outcome)
		}
		return "without a value that any call can read"
	}
	for _, value := range append([]flagvalue.Value{flag.Value}, flag.Variants...) {
		if value != nil {
			return fmt.Sprintf("%s (%s)", flagvalue.TypeOf(value), show.Value(value))
		}
	}
	return "of another type"
}

func describeOutcome(outcome exports.Outcome) string {
	switch {
	case outcome.Unknown != "":
		return "several values"
	case handsBack(outcome):
		return "the caller's default" + audience(outcome)
	}
	return show.Value(outcome.Value) + audience(outcome)
}

var everyType = []flagvalue.Type{flagvalue.Boolean, flagvalue.String, flagvalue.Int, flagvalue.Float, flagvalue.Object}
