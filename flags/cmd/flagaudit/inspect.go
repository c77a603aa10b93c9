package main

import (
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/report"
)

func newList(find finder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [flags] [packages]",
		Short: "List the call sites, with their keys and defaults",
		Long: `List prints each call that supplies a flag's key, with ? for what it could not
resolve. Without packages, it reads every module under the working directory.`,
		Example: `  flagaudit list
  flagaudit list --tags enterprise --format json ./internal/...`,
	}
	options, format := addCodeOptions(cmd, find), addFormat(cmd, "json")
	cmd.RunE = action(func(cmd *cobra.Command, dir workDir, patterns []string) error {
		found, err := options.find(cmd, dir, patterns)
		if err != nil {
			return err
		}
		if format.chosen == "json" {
			return report.SitesJSON(cmd.OutOrStdout(), found.sites)
		}
		return report.SitesText(cmd.OutOrStdout(), found.sites)
	})
	return cmd
}

func newValues() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "values --production SRC [flags]",
		Short: "List what production serves",
		Long: `Values prints what production serves for each flag: one value to everybody, a value
that varies (then the untargeted majority's), or the caller's default.`,
		Example: `  flagaudit values --production flags.goff.yaml
  flagaudit values --production flags.flagd.json --context region=eu --format json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	production, format := addProductionOptions(cmd), addFormat(cmd, "json")
	cmd.RunE = action(func(cmd *cobra.Command, _ workDir, _ []string) error {
		if len(production.sources) > 1 {
			return errors.New("values lists one production: run it once for each --production")
		}
		productions, err := production.read(cmd)
		if err != nil {
			return err
		}
		flags := productions[0].Flags
		for _, key := range slices.Sorted(maps.Keys(flags)) {
			if why := flags[key].Invalid; why != "" {
				note(cmd, "flag %.200q is invalid: %s", key, why)
			}
		}
		if format.chosen == "json" {
			return report.ValuesJSON(cmd.OutOrStdout(), flags)
		}
		return report.ValuesText(cmd.OutOrStdout(), flags)
	})
	return cmd
}
