package audit

import (
	"fmt"
	"maps"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/show"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
	"github.com/readyfx/readyfx/flags/internal/pinfile"
	"github.com/readyfx/readyfx/internal/terminal"
)

// maxPinFindings bounds the findings about pins that no site names, of which a file can hold millions.
const maxPinFindings = 50_000

func pinFallback(pin pinfile.Pin) *Fallback {
	if pin.Static {
		return &Fallback{FromStatic, pin.Value}
	}
	return &Fallback{FromPin, pin.Value}
}

func (c *checker) aboutPin(key string) Finding {
	return Finding{Location: c.Pins.locate(key), Key: &key, Fallback: pinFallback(c.Pins.Pins[key])}
}

// pinServesOthers reports whether production answers the key by type, and some
// call rightly gets its pin. A pin has one type, so other calls keep their defaults.
func (c *checker) pinServesOthers(key string) bool {
	pin, pinned := c.Pins.Pins[key]
	byType := c.Production[key].ByType
	return pinned && !pin.Static && byType != nil && slices.ContainsFunc(c.byKey[key], func(site *callsites.Site) bool {
		_, answered := byType[site.Type]
		return answered && flagvalue.Fits(pin.Value, site.Type)
	})
}

// judgeUsedPin judges the pins that are reported in the pin file and not at their
// sites: a static pin, and one whose sites are of unknown type.
func (c *checker) judgeUsedPin(key string, sites []*callsites.Site) {
	pin, pinned := c.Pins.Pins[key]
	flag, exists := c.Production[key]
	if !pinned || !exists {
		return
	}
	typed := false
	for _, site := range sites {
		typed = typed || site.Type != ""
		outcome, fits := flag.For(site.Type)
		if !pin.Static || !fits || !flagvalue.Fits(pin.Value, site.Type) {
			continue
		}
		if handsBack(outcome) && site.DefaultKnown && flagvalue.Equal(pin.Value, site.Default) {
			continue
		}
		if c.comparePin(key, outcome, site) {
			return
		}
	}
	if !typed {
		c.comparePin(key, c.untyped(flag, pin.Value), sites[0])
	}
}

// judgeUnclaimedPins judges the pins whose keys no site names. An ignored site
// with a dynamic key counts as their user, so that pinning every flag can pass
// --strict, and so does code outside the audit. They are still compared with production.
func (c *checker) judgeUnclaimedPins(effects map[string]Effect) {
	open, before := c.openDynamic(), len(c.findings)
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(c.Pins.Pins)), func(key string) bool { return c.byKey[key] != nil })
	for i, key := range keys {
		if len(c.findings)-before >= maxPinFindings {
			c.add(Finding{Location: c.Pins.locate(key), StandsForOthers: true}, UnusedPin,
				fmt.Sprintf("no site names %s, which were not judged after %d findings", terminal.Count(len(keys)-i, "more pin"), maxPinFindings),
				runPin+", or remove them")
			return
		}
		pin := c.Pins.Pins[key]
		about := c.aboutPin(key)
		flag, exists := c.Production[key]
		if exists {
			served := c.untyped(flag, pin.Value)
			about.Production = &served
		}
		subject := fmt.Sprintf("the pin of %s (%s)", show.Key(key), show.Value(pin.Value))
		user, unseen := c.possibleUser(key), c.unseen.possibleUser(key)
		if unseen != nil && (user == nil || unseen.KeyKnown) {
			user, c.unseenUsers = unseen, append(c.unseenUsers, locate(unseen))
		}
		switch {
		case user == nil && pin.Static:
			c.add(about, UnusedPin, "no audited code uses "+subject, "remove it from the file: flagaudit pin keeps static pins")
		case user == nil:
			c.add(about, UnusedPin, "no audited code uses "+subject, runPin+", which drops it")
		case open != nil && user != unseen:
			about.Related = []Location{locate(open)}
			c.add(about, UnusedPin,
				fmt.Sprintf("nothing is known to use %s, but a dynamic site such as %s may use it", subject, locate(open)),
				"give each dynamic site //flagaudit:keys a,b or //flagaudit:ignore REASON, or remove the pin")
		case !exists:
			effect := "a call that asks for it gets its default, and in an outage its pin " + show.Value(pin.Value)
			if pin.Static {
				effect = "a call that asks for it always gets its pin " + show.Value(pin.Value)
			}
			c.missingKey(about, effect, "remove the pin, or create the flag")
		}
		// Nobody can tell whether the call that may use such a pin would see a change.
		if user != nil && (!exists || c.comparePin(key, *about.Production, user) || about.Production.Unknown != "") && !pin.Static {
			effects[key] = max(effects[key], EffectUnknown)
		}
	}
}

// comparePin reports, in the pin file, a pin that differs from outcome, and
// whether it did. user is a site that uses the pin, or may.
func (c *checker) comparePin(key string, outcome exports.Outcome, user *callsites.Site) bool {
	pin := c.Pins.Pins[key]
	if outcome.Unknown != "" || flagvalue.Equal(pin.Value, outcome.Value) {
		return false
	}
	about := c.aboutPin(key)
	about.Production, about.Related = &outcome, []Location{locate(user)}
	pinText, served := show.Pair(pin.Value, outcome.Value)
	if served = "serves " + served; handsBack(outcome) {
		served = "hands back the call's default"
		if user.KeyKnown && user.DefaultKnown {
			served += " " + show.Value(user.Default)
		}
	}
	use := "may use it"
	if c.byKey[key] != nil {
		use = "uses it"
	}
	difference := fmt.Sprintf("pin of %s is %s, but production %s%s; %s %s", show.Key(key), pinText, served, audience(outcome), locate(user), use)
	if pin.Static {
		c.add(about, StaticDiffers, "the static "+difference, `change the pin or the flag, or remove "static" so that production decides`)
	} else {
		c.add(about, StalePin, "the "+difference, runPin)
	}
	return true
}
