package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/modules"
)

// A finder is callsites.Find, or a decorator of it.
type finder func(context.Context, callsites.Config) ([]callsites.Site, error)

// codeOptions say how to load the user's packages.
type codeOptions struct {
	tags   []string
	search finder
	// pinned, if it is set, makes find return the unseen sites of those keys too.
	pinned func(key string) bool
}

func addCodeOptions(cmd *cobra.Command, find finder) *codeOptions {
	o := &codeOptions{search: find}
	cmd.Flags().StringSliceVar(&o.tags, "tags", nil, "build `TAGS`, separated by commas")
	completeNothing(cmd, "tags")
	cmd.Args = cobra.ArbitraryArgs
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	return o
}

// find returns the call sites, of which there is at least one, under their reported names.
func (o *codeOptions) find(cmd *cobra.Command, dir workDir, patterns []string) ([]callsites.Site, error) {
	loads, leftOut, err := modules.Plan(cmd.Context(), string(dir), patterns)
	if err != nil {
		return nil, err
	}
	for _, module := range leftOut {
		note(cmd, "the module in %s is not audited: name it too, or name no packages", dir.name(module))
	}
	var others []string
	if o.pinned != nil {
		if others, err = modules.Others(cmd.Context(), string(dir), loads); err != nil {
			return nil, fmt.Errorf("looking for Go modules: %w", err)
		}
	}
	liftMemoryLimit()
	defer limitMemory()
	status := newProgress(cmd.ErrOrStderr())
	defer status.stop()
	var sites []callsites.Site
	imported := map[string]callsites.Supply{}
	for _, load := range loads {
		where := ""
		if load.Dir != string(dir) {
			where = "module in " + dir.name(load.Dir) + ": "
		}
		found, err := o.search(cmd.Context(), callsites.Config{
			Dir:      load.Dir,
			Env:      load.Env,
			Patterns: load.Patterns,
			Modules:  load.Modules,
			Tags:     strings.Fields(strings.Join(o.tags, " ")), // The go command accepts spaces between tags too.
			Shared:   load.Shared,
			Imported: imported,
			Progress: func(step string) { status.set(where + step) },

			Pinned:       o.pinned,
			OtherModules: others,
		})
		if load.MayBeEmpty && errors.Is(err, callsites.ErrNoPackage) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%s%w", where, err)
		}
		for _, site := range found {
			// Another load may read a shared module's literal for another key.
			if len(loads) > 1 && site.Literal != nil && !load.Holds(site.Literal.File) {
				site.Literal = nil
			}
			for i, second := range site.OnError {
				if len(loads) > 1 && second.Literal != nil && !load.Holds(second.Literal.File) {
					site.OnError[i].Literal = nil
				}
			}
			sites = append(sites, site)
		}
	}
	slices.SortStableFunc(sites, func(a, b callsites.Site) int { return strings.Compare(a.File, b.File) })
	if !slices.ContainsFunc(sites, func(site callsites.Site) bool { return !site.Unseen }) {
		return nil, fmt.Errorf("%s: %w", strings.TrimPrefix(strings.Join(patterns, " ")+" in ", " in ")+string(dir), audit.ErrNoSites)
	}
	for i := range sites {
		sites[i].File = dir.name(sites[i].File)
		for j, second := range sites[i].OnError {
			sites[i].OnError[j].File = dir.name(second.File)
		}
		if sites[i].Vendor == "" {
			sites[i].Supply = sites[i].With(imported[sites[i].Package]) // This also gives the site its own list of files.
		}
		for j, path := range sites[i].PinFiles {
			sites[i].PinFiles[j] = dir.name(path)
		}
	}
	return sites, cmd.Context().Err()
}
