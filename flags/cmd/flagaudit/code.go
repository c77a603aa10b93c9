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
type finder func(context.Context, callsites.Config) ([]callsites.Site, *callsites.Skimmer, error)

// codeOptions say how to load the user's packages.
type codeOptions struct {
	tags   []string
	search finder
}

func addCodeOptions(cmd *cobra.Command, find finder) *codeOptions {
	o := &codeOptions{search: find}
	cmd.Flags().StringSliceVar(&o.tags, "tags", nil, "build `TAGS`, separated by commas")
	completeNothing(cmd, "tags")
	cmd.Args = cobra.ArbitraryArgs
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	return o
}

// code is what was found in the user's packages. Its files have their reported names.
type code struct {
	sites    []callsites.Site // at least one
	dir      workDir
	loads    []*modules.Load
	skimmers []*callsites.Skimmer
}

func (o *codeOptions) find(cmd *cobra.Command, dir workDir, patterns []string) (*code, error) {
	loads, leftOut, err := modules.Plan(cmd.Context(), string(dir), patterns)
	if err != nil {
		return nil, err
	}
	for _, module := range leftOut {
		note(cmd, "the module in %s is not audited: name it too, or name no packages", dir.name(module))
	}
	liftMemoryLimit()
	defer limitMemory()
	status := newProgress(cmd.ErrOrStderr())
	defer status.stop()
	c := &code{dir: dir, loads: loads}
	imported := map[string]callsites.Supply{}
	for _, load := range loads {
		where := ""
		if load.Dir != string(dir) {
			where = "module in " + dir.name(load.Dir) + ": "
		}
		found, skimmer, err := o.search(cmd.Context(), callsites.Config{
			Dir:      load.Dir,
			Env:      load.Env,
			Patterns: load.Patterns,
			Modules:  load.Modules,
			Tags:     strings.Fields(strings.Join(o.tags, " ")), // The go command accepts spaces between tags too.
			Shared:   load.Shared,
			Imported: imported,
			Progress: func(step string) { status.set(where + step) },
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
			c.sites = append(c.sites, site)
		}
		c.skimmers = append(c.skimmers, skimmer)
	}
	if len(c.sites) == 0 {
		return nil, fmt.Errorf("%s: %w", strings.TrimPrefix(strings.Join(patterns, " ")+" in ", " in ")+string(dir), audit.ErrNoSites)
	}
	for i, site := range c.sites {
		if site.Vendor == "" {
			c.sites[i].Supply = site.With(imported[site.Package])
		}
	}
	c.name(c.sites)
	return c, cmd.Context().Err()
}

// name sorts sites by file, and gives their files the reported names.
func (c *code) name(sites []callsites.Site) {
	slices.SortStableFunc(sites, func(a, b callsites.Site) int { return strings.Compare(a.File, b.File) })
	for i := range sites {
		site := &sites[i]
		site.File, site.PinFiles = c.dir.name(site.File), slices.Clone(site.PinFiles)
		for j, second := range site.OnError {
			site.OnError[j].File = c.dir.name(second.File)
		}
		for j, path := range site.PinFiles {
			site.PinFiles[j] = c.dir.name(path)
		}
	}
}

// unseen returns the places outside the audited files that may use a pin of the files.
func (c *code) unseen(ctx context.Context, files ...audit.PinFile) (sites []callsites.Site, err error) {
	others, err := modules.Others(ctx, string(c.dir), c.loads)
	if err != nil {
		return nil, fmt.Errorf("looking for Go modules: %w", err)
	}
	pinned := func(key string) bool {
		return slices.ContainsFunc(files, func(file audit.PinFile) bool { return file.Pins[key].Value != nil })
	}
	for _, skimmer := range c.skimmers {
		found, err := skimmer.Sites(ctx, others, pinned)
		if err != nil {
			return nil, err
		}
		sites = append(sites, found...)
	}
	c.name(sites)
	// The search of one module may have audited what that of another left out.
	audited := map[string]bool{}
	for _, site := range c.sites {
		audited[site.File] = true
	}
	return slices.DeleteFunc(sites, func(site callsites.Site) bool { return audited[site.File] }), nil
}
