// Package report writes what flagaudit found, for people and for programs.
package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/show"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/internal/terminal"
)

// CheckText writes each finding with its remedy, and the verdict as the last line.
func CheckText(w io.Writer, result audit.Result) error {
	out := bufio.NewWriter(w)
	for _, f := range result.Findings {
		fmt.Fprintf(out, "%s: %s: %s [%s]\n    %s\n", f.Location, f.Level, f.Message, f.Rule.ID, f.Remedy)
	}
	if len(result.Findings) > 0 {
		fmt.Fprintf(out, "\n%s, %s\n", terminal.Count(result.Count(audit.Error), "error"), terminal.Count(result.Count(audit.Warning), "warning"))
	}
	baselineText(out, result.Baseline)
	fmt.Fprintf(out, "%d of %d flags change behaviour if the flag service is unreachable", result.Changing, result.Flags)
	if result.Targeted > 0 {
		fmt.Fprintf(out, "; %d more for targeted users only", result.Targeted)
	}
	if result.Unknown > 0 {
		fmt.Fprintf(out, "; %d unknown", result.Unknown)
	}
	if result.Unresolved > 0 {
		fmt.Fprintf(out, "; %s", terminal.Count(result.Unresolved, "unresolved site"))
	}
	fmt.Fprintln(out)
	return out.Flush()
}

func baselineText(out io.Writer, counts *audit.BaselineCounts) {
	if counts == nil {
		return
	}
	fmt.Fprintf(out, "the baseline accepts %s", terminal.Count(counts.Accepted, "finding"))
	if counts.Gone > 0 {
		fmt.Fprintf(out, ", and records %d no longer found: update it with --write-baseline", counts.Gone)
	}
	fmt.Fprintln(out)
}

// PlanText writes what was done to the pin file called name.
func PlanText(w io.Writer, plan audit.Plan, name string, written bool) error {
	out := bufio.NewWriter(w)
	for _, step := range plan.Steps {
		fmt.Fprintf(out, "%-7s %s: %s\n", step.Action, show.Key(step.Key), step.Detail)
	}
	if plan.Uncovered > 0 {
		fmt.Fprintf(out, "the keys of %s may lack pins: use --all, or //flagaudit:keys\n", terminal.Count(plan.Uncovered, "unresolved site"))
	}
	name, pins := terminal.Line(name), terminal.Count(len(plan.Pins), "pin")
	if written {
		fmt.Fprintf(out, "wrote %s to %s: %d added, %d changed, %d dropped\n",
			pins, name, plan.Count(audit.Added), plan.Count(audit.Changed), plan.Count(audit.Dropped))
	} else {
		fmt.Fprintf(out, "%s is up to date, with %s\n", name, pins)
	}
	return out.Flush()
}

// SitesText writes a table of call sites.
func SitesText(w io.Writer, sites []callsites.Site) error {
	return table(w, "SITE\tKEY\tTYPE\tDEFAULT", func(out io.Writer) {
		for _, site := range sites {
			key, kind, value := "?", "?", "?"
			if site.KeyKnown {
				key = show.Key(site.Key)
			}
			if site.Type != "" {
				kind = string(site.Type)
			}
			if site.DefaultKnown {
				value = show.Value(site.Default)
			}
			for _, second := range site.OnError {
				if second.Unresolved != "" {
					value += note("on an error", second.Unresolved)
				} else {
					value += note("on an error", show.Value(second.Value))
				}
			}
			fmt.Fprintf(out, "%s\t%s\t%s\t%s%s%s%s\n", audit.Location{File: site.File, Line: site.Line}, key, kind, value, note("SDK", site.Vendor),
				note("unresolved", site.Unresolved), note("ignored", site.Ignored))
		}
	})
}

// ValuesText writes a table of what production serves.
func ValuesText(w io.Writer, flags exports.Flags) error {
	return table(w, "KEY\tSERVES\tVALUE", func(out io.Writer) {
		for _, key := range slices.Sorted(maps.Keys(flags)) {
			flag := flags[key]
			value := "the caller's default"
			if flag.Unknown != "" {
				value = "?" + note("unknown", flag.Unknown)
			} else if flag.Value != nil {
				value = show.Value(flag.Value)
			}
			if flag.Plurality > 0 {
				value += note("largest share", fmt.Sprintf("%.0f%%", 100*flag.Plurality))
			}
			fmt.Fprintf(out, "%s\t%s\t%s\n", show.Key(key), flag.Serves, value)
		}
	})
}

func table(w io.Writer, heading string, rows func(io.Writer)) error {
	buffered := bufio.NewWriter(w)
	out := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, heading)
	rows(out)
	if err := out.Flush(); err != nil {
		return err
	}
	return buffered.Flush()
}

func note(label, text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("  (%s: %s)", label, terminal.Line(text))
}
