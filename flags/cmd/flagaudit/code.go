package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
)

// workDir is the absolute working directory.
type workDir string

// name returns path as it is reported: relative, with forward slashes.
func (d workDir) name(path string) string {
	if relative, err := filepath.Rel(string(d), path); err == nil {
		path = relative
	}
	return filepath.ToSlash(filepath.Clean(path))
}

// codeOptions say how to load the user's packages.
type codeOptions struct{ tags []string }

func addCodeOptions(cmd *cobra.Command) *codeOptions {
	o := &codeOptions{}
	cmd.Flags().StringSliceVar(&o.tags, "tags", nil, "build `TAGS`, separated by commas")
	completeNothing(cmd, "tags")
	cmd.Args = cobra.ArbitraryArgs
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	return o
}

// find returns the call sites, of which there is at least one, under their reported names.
func (o *codeOptions) find(cmd *cobra.Command, dir workDir, patterns []string) ([]callsites.Site, error) {
	status := newProgress(cmd.ErrOrStderr())
	defer status.stop()
	sites, err := callsites.Find(cmd.Context(), callsites.Config{
		Dir:      string(dir),
		Patterns: patterns,
		Tags:     strings.Fields(strings.Join(o.tags, " ")), // The go command accepts spaces between tags too.
		Progress: status.set,
	})
	if err != nil {
		return nil, err
	}
	if len(sites) == 0 {
		return nil, fmt.Errorf("%s: %w", strings.TrimPrefix(strings.Join(patterns, " ")+" in ", " in ")+string(dir), audit.ErrNoSites)
	}
	for i := range sites {
		sites[i].File = dir.name(sites[i].File)
	}
	return sites, cmd.Context().Err()
}
