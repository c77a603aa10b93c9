package audit

import (
	"fmt"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/show"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
	"github.com/readyfx/readyfx/internal/terminal"
)

// compareSecondFallbacks judges what an unpinned call uses in place of its default
// after an error. The default is judged too, since some providers hide an outage.
func (c *checker) compareSecondFallbacks(site *callsites.Site, about Finding, outcome exports.Outcome) {
	want, gives := outcome.Value, "serves"
	if handsBack(outcome) {
		want, gives = site.Default, "hands back the call's default"
	}
	for _, second := range site.OnError {
		about, at := about, Location{File: second.File, Line: second.Line}
		about.Fallback, about.Related = nil, []Location{at}
		when, useDefault := "on an error", "use the value that the call returns with the error"
		if second.Skipped {
			when, useDefault = "without a ready client", "use the call's default there too"
		}
		switch {
		case second.Unresolved != "" || handsBack(outcome) && !site.DefaultKnown:
			why := because(site)
			if second.Unresolved != "" {
				why = ": " + terminal.Line(second.Unresolved)
			}
			c.add(about, Unresolved,
				fmt.Sprintf("unresolved site of %s: %s it may not use its default (%s)%s", show.Key(site.Key), when, at, why),
				useDefault+", or "+ignoreSite+c.orPin(site))
		case flagvalue.Equal(second.Value, want):
		case second.Skipped: // Whether an outage leaves the client so cannot be told.
			fallback, served := show.Pair(second.Value, want)
			c.add(about, Unresolved,
				fmt.Sprintf("unresolved site of %s: %s it gets %s (%s), but production %s %s%s",
					show.Key(site.Key), when, fallback, at, gives, served, audience(outcome)),
				useDefault+", or "+ignoreSite+c.orPin(site))
		default:
			about.Fallback = &Fallback{FromHandler, second.Value}
			remedy := useDefault
			if _, hasPin := c.Pins.Pins[site.Key]; !handsBack(outcome) {
				remedy = "change that value to production's"
				if !hasPin && second.Literal != nil && flagvalue.Fits(want, site.Type) {
					about.Literal = second.Literal
					remedy += " (try --fix)"
				}
			}
			fallback, served := show.Pair(second.Value, want)
			c.add(about, FallbackDiffers,
				fmt.Sprintf("%s falls back to %s %s (%s), but production %s %s%s",
					show.Key(site.Key), fallback, when, at, gives, served, audience(outcome)),
				remedy+c.orPin(site))
		}
	}
}

// comparePinWithRefusal judges the pin of a call that a healthy service refuses, as
// it lacks the flag or has it in another type. The pin is served only in an outage.
func (c *checker) comparePinWithRefusal(site *callsites.Site, about Finding, remedy string) {
	if about.Fallback == nil || about.Fallback.Origin != FromPin {
		return
	}
	for _, own := range refusedValues(site) {
		if own.Unresolved != "" {
			c.add(about, Unresolved,
				fmt.Sprintf("unresolved site of %s: %s; an outage gives it %s", show.Key(site.Key), terminal.Line(own.Unresolved), describe(about)), remedy)
		} else if !flagvalue.Equal(about.Fallback.Value, own.Value) {
			pin, now := show.Pair(about.Fallback.Value, own.Value)
			c.add(about, FallbackDiffers,
				fmt.Sprintf("%s falls back to %s, but gets %s while production, which has no such flag, is reachable",
					show.Key(site.Key), describeAs(about, pin), now), remedy)
		}
	}
}

// refusedValues returns what a site uses when its evaluation returns an error.
func refusedValues(site *callsites.Site) []callsites.SecondFallback {
	switch own := slices.DeleteFunc(slices.Clone(site.OnError), func(second callsites.SecondFallback) bool { return second.Skipped }); {
	case len(own) > 0:
		return own
	case site.DefaultKnown:
		return []callsites.SecondFallback{{Value: site.Default}}
	}
	return []callsites.SecondFallback{{Unresolved: site.Unresolved}}
}

// describeRefusal says what a call gets that production cannot answer.
func describeRefusal(site *callsites.Site, about Finding) string {
	own := refusedValues(site)[0]
	gets := "its default " + show.Value(own.Value)
	if own.Unresolved != "" {
		gets = "an unresolved value"
	} else if own.File != "" {
		gets = fmt.Sprintf("%s (%s)", show.Value(own.Value), Location{File: own.File, Line: own.Line})
	}
	switch {
	case about.Fallback == nil || about.Fallback.Origin == FromDefault:
		return "the call always gets " + gets
	case about.Fallback.Origin == FromStatic:
		return "the call always gets " + describe(about)
	}
	return fmt.Sprintf("the call gets %s, and in an outage %s", gets, describe(about))
}
