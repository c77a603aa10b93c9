package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/fix"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/report"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/show"
	"github.com/readyfx/readyfx/internal/terminal"
)

type checkCommand struct {
	production  *productionOptions
	code        *codeOptions
	format      *choice
	baseline    *baselineFile
	started     string // the working directory before -C
	pins        string
	strict, fix bool
}

func newCheck(find finder) *cobra.Command {
	c := &checkCommand{}
	c.started, _ = os.Getwd() // If this fails, so does the command.
	cmd := &cobra.Command{
		Use:   "check --production SRC [flags] [packages]",
		Short: "Compare each flag's fallback with production",
		Long: `Check compares what each call site would get with the flag service unreachable
(its pin, else its default) with what production serves. Without packages, it reads
every module under the working directory.

Exit codes: 0 clean or warnings only, 1 errors, 2 could not audit.`,
		Example: `  flagaudit check --production flags.flagd.json
  flagaudit check --production flags.flagd.json --fix ./cmd/... ./internal/...
  flagaudit check --production export.json --environment production --pins pins.json --strict
  flagaudit check --production eu.json --production us.json --baseline baseline.json
  flagaudit check --production https://flags.example.com/ofrep/v1/evaluate/flags --format sarif`,
		RunE: action(c.run),
	}
	c.production, c.code, c.format = addProductionOptions(cmd), addCodeOptions(cmd, find), addFormat(cmd, "json", "sarif")
	addPinsOption(cmd, &c.pins, "the pin `FILE` that the service falls back to (default: the one that it embeds)")
	c.baseline = addBaselineOptions(cmd)
	cmd.Flags().BoolVar(&c.strict, "strict", false, "make warnings errors")
	cmd.Flags().BoolVar(&c.fix, "fix", false, "rewrite the literal defaults of unpinned keys to production's values")
	return cmd
}

func (c *checkCommand) run(cmd *cobra.Command, dir workDir, patterns []string) error {
	var given audit.PinFile
	err := c.baseline.read(cmd)
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("pins") {
		if given, _, err = readPins(dir, c.pins); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the pin file %s does not exist: correct --pins, or create it with flagaudit pin", c.pins)
		} else if err != nil {
			return err
		}
	}
	productions, err := c.production.read(cmd)
	if err != nil {
		return err
	}
	var found *code
	judge := func() (none audit.Result, err error) {
		if found, err = c.code.find(cmd, dir, patterns); err != nil {
			return none, err
		}
		return c.judge(cmd.Context(), found, given, productions)
	}
	result, err := judge()
	if err != nil {
		return err
	}
	if c.fix {
		readers, err := found.unseenReaders(cmd.Context(), result.Findings)
		if err != nil {
			return err
		}
		edits, err := fix.Apply(result.Findings, readers)
		rewritten := c.printEdits(cmd, dir, edits)
		if err == nil && rewritten {
			result, err = judge() // The edits may have moved lines, so the files are read again.
		}
		if err != nil {
			return err
		}
	}
	if len(result.Unseen) > 0 {
		note(cmd, "code that is not audited may use %s, as at %s: run check with its package, --tags or GOOS too",
			terminal.Count(len(result.Unseen), "pin"), result.Unseen[0])
	}
	if result, err = c.baseline.apply(result, c.log(cmd)); err != nil {
		return err
	}
	if err := c.write(cmd.OutOrStdout(), dir, result); err != nil {
		return err
	}
	if result.Count(audit.Error) > 0 {
		return errFindings
	}
	return nil
}

func (c *checkCommand) judge(ctx context.Context, found *code, given audit.PinFile, productions []audit.Production) (none audit.Result, err error) {
	in := audit.Input{Sites: found.sites, Pins: given}
	if in.Embedded, err = readEmbeddedPins(found.dir, in.Sites, given); err != nil {
		return none, err
	}
	result, err := audit.CheckAll(in, productions, c.strict)
	if err != nil || !slices.ContainsFunc(result.Findings, func(f audit.Finding) bool { return f.Rule == audit.UnusedPin }) {
		return result, err
	}
	// The rest of the repository may be large, so it is read only for a pin that seems unused.
	if in.Unseen, err = found.unseen(ctx, append(slices.Collect(maps.Values(in.Embedded)), given)...); err != nil || len(in.Unseen) == 0 {
		return result, err
	}
	return audit.CheckAll(in, productions, c.strict)
}

// log returns where to say what was done to files, which must not spoil a report for programs.
func (c *checkCommand) log(cmd *cobra.Command) io.Writer {
	if c.format.chosen != "text" {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}

// printEdits prints the edits, and reports whether any was made.
func (c *checkCommand) printEdits(cmd *cobra.Command, dir workDir, edits []fix.Edit) (rewritten bool) {
	w := c.log(cmd)
	for _, edit := range edits {
		place := audit.Location{File: dir.name(edit.File), Line: edit.Line}
		if edit.Refused != nil {
			fmt.Fprintf(w, "%s: not fixed: the default of %s: %v\n", place, show.Key(edit.Key), edit.Refused)
			continue
		}
		from, to := show.Pair(edit.From, edit.To)
		fmt.Fprintf(w, "%s: fixed: the default of %s: %s -> %s\n", place, show.Key(edit.Key), from, to)
		rewritten = true
	}
	return rewritten
}

func (c *checkCommand) write(w io.Writer, dir workDir, result audit.Result) error {
	switch c.format.chosen {
	case "json":
		return report.CheckJSON(w, result)
	case "sarif":
		return report.CheckSARIF(w, under(dir.inRepository(c.started), result), version())
	}
	return report.CheckText(w, result)
}
