package audit

import (
	"cmp"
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

// byPinFile splits the sites by the pin file that serves them: the one that their
// program embeds, else the given one. The last part has those that none serves.
// A site that several programs hold is in the part of each.
func (in Input) byPinFile() []Input {
	sites := map[string][]callsites.Site{}
	files := map[string]PinFile{"": {}, in.Pins.Name: in.Pins}
	replaces := in.replacesEmbedded()
	for _, site := range in.Sites {
		var names []string
		for _, name := range site.PinFiles {
			if embedded, ok := in.Embedded[name]; ok && !replaces && !in.Pins.standsFor(embedded) {
				files[name], names = embedded, append(names, name)
			} else {
				names = append(names, in.Pins.Name)
			}
		}
		unserved := site.Vendor != "" || site.NoModule
		if site.OtherPins || names == nil && !unserved {
			names = append(names, in.Pins.Name)
		}
		if unserved {
			names = append(names, "")
		}
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			own := site
			own.NoModule = site.NoModule && name == ""
			sites[name] = append(sites[name], own)
		}
	}
	var parts []Input
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(sites))) {
		part := in
		part.Sites, part.Pins = sites[name], files[name]
		parts = append(parts, part)
	}
	return parts
}

// replacesEmbedded reports whether the given pin file is tried in place of the only embedded one.
// It is not where a program takes pins from elsewhere, since it then stands for those.
func (in Input) replacesEmbedded() bool {
	return in.Pins.Name != "" && len(in.Embedded) == 1 && !slices.ContainsFunc(in.Sites, func(site callsites.Site) bool { return site.OtherPins })
}

// notEmbedded returns a finding if the given pin file replaces one with other pins.
func (in Input) notEmbedded() (findings []*Finding) {
	for _, embedded := range in.Embedded {
		if in.replacesEmbedded() && !in.Pins.standsFor(embedded) {
			findings = append(findings, &Finding{
				Rule: PinsNotEmbedded, Location: Location{File: in.Pins.Name, Line: 1}, Related: []Location{{File: embedded.Name, Line: 1}},
				Message: "these pins were audited, but the program embeds other ones, from " + terminal.Line(embedded.Name),
				Remedy:  "copy this file over that one, or leave out --pins",
			})
		}
	}
	return findings
}

// pinsOutOfSight returns a finding if a program serves pins that were neither found nor given.
// Any of them may be stale, so what an outage does to the keys of its calls is unknown.
func (in Input) pinsOutOfSight(effects map[string]Effect) (findings []*Finding) {
	for i := range in.Sites {
		site := &in.Sites[i]
		if in.Pins.Name != "" || !site.OtherPins || !isAudited(site) {
			continue
		}
		if site.KeyKnown {
			effects[site.Key] = EffectUnknown
		}
		if findings == nil {
			findings = append(findings, &Finding{
				Rule: Unresolved, Location: locate(site),
				Message: "the pins of this call's program were not audited, since what it passes to flags.Module is not one embedded file",
				Remedy:  "name the pin file with --pins, or pass a variable with go:embed straight to Config.Pins",
			})
		}
	}
	return findings
}

// standsFor reports whether f is the embedded file, or a copy of it.
func (f PinFile) standsFor(embedded PinFile) bool {
	return f.Name != "" && (f.Name == embedded.Name || maps.EqualFunc(f.Pins, embedded.Pins, func(a, b pinfile.Pin) bool {
		return a.Static == b.Static && flagvalue.Equal(a.Value, b.Value)
	}))
}

// unserved returns the finding for a given pin file that serves no site.
func (in Input) unserved() *Finding {
	why, remedy := "the code evaluates flags only through a vendor's SDK, which pins do not serve",
		"leave out --pins and keep the defaults right, or evaluate through OpenFeature and flags.Module"
	about := in.Sites[0]
	if i := slices.IndexFunc(in.Sites, func(site callsites.Site) bool { return site.Vendor == "" }); i >= 0 {
		about = in.Sites[i]
		why, remedy = "the program does not use flags.Module",
			"embed the file and pass it to flags.Module, or leave out --pins and keep the defaults right"
		if len(about.PinFiles) > 0 {
			why, remedy = "the program embeds "+terminal.Line(about.PinFiles[0])+" instead", "leave out --pins, or embed this file"
		}
	}
	return &Finding{
		Rule: UnservedPins, Location: Location{File: in.Pins.Name, Line: 1}, Related: []Location{locate(&about)},
		Message: fmt.Sprintf("these pins are served to no call, such as that at %s: %s", locate(&about), why), Remedy: remedy,
	}
}

// compareUnderDoubt reports a pinned call that may get no pins, if its default would then differ from production.
func (c *checker) compareUnderDoubt(site *callsites.Site, about Finding, outcome exports.Outcome) {
	differs := func(own callsites.SecondFallback) bool {
		return own.Unresolved != "" || !flagvalue.Equal(own.Value, outcome.Value)
	}
	if outcome.Value == nil || site.DefaultKnown && flagvalue.Equal(site.Default, outcome.Value) && !slices.ContainsFunc(site.OnError, differs) {
		return
	}
	c.add(about, Unresolved,
		fmt.Sprintf("unresolved site of %s: it may get %s, which pins may not serve; production serves %s%s",
			show.Key(site.Key), terminal.Line(site.Doubt), show.Value(outcome.Value), audience(outcome)),
		"make its default production's value too, or use constants for domains and pass that client directly or by a name in fx, or "+ignoreSite)
}

// answer returns what production gives a site, and false if the flag is of another type.
func answer(flag exports.Flag, site *callsites.Site) (exports.Outcome, bool) {
	switch {
	case site.Reads == callsites.ReadsSwitch && flag.Switch != nil:
		return *flag.Switch, true
	case site.Reads == callsites.ReadsAnyType && flag.Stored != nil:
		return *flag.Stored, true
	case site.Reads == callsites.ReadsAnyType:
		return flag.Outcome, true
	}
	return flag.For(site.Type)
}

// orPin returns the part of a remedy that says how pins could serve a site, or why they cannot.
func (c *checker) orPin(site *callsites.Site) string {
	switch {
	case site.Vendor != "":
		return fmt.Sprintf("; pins do not serve calls of the %s SDK, unless they go through OpenFeature and flags.Module", site.Vendor)
	case site.NoModule && site.Instead != "":
		return "; pins do not serve " + terminal.Line(site.Instead) + ": use the provider and the client of flags.Module instead"
	case site.NoModule:
		return ", or " + runPin + " and serve its file with flags.Module, which " + terminal.Line(cmp.Or(site.Program, "this program")) + " does not use"
	case c.Pins.Name == "":
		return ", or " + runPin + " and pass its file to --pins"
	}
	return ", or " + runPin
}
