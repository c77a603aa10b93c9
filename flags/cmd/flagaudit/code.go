package main

import (
	"context"
	"errors"
	"fmt"
	"os"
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
	var linked []callsites.Site
	for _, skimmer := range c.skimmers {
		linked = append(linked, skimmer.Imported...)
	}
	if linked = c.notAudited(linked); len(linked) > 0 {
		note(cmd, "calls in imported packages are not audited, such as that at %s: name %s too",
			audit.Location{File: linked[0].File, Line: linked[0].Line}, linked[0].Package)
	}
	return c, cmd.Context().Err()
}

// name gives the files of sites their reported names, and sorts the sites by them.
func (c *code) name(sites []callsites.Site) {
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
	slices.SortStableFunc(sites, func(a, b callsites.Site) int { return strings.Compare(a.File, b.File) })
}

// embeddedName returns the name by which a program embeds a file, which a symbolic link may give another.
func (c *code) embeddedName(file string) string {
	names := map[string]bool{}
	for _, site := range c.sites {
		for _, name := range site.PinFiles {
			names[name] = true
		}
	}
	info, err := os.Stat(file)
	for name := range names {
		if other, otherErr := os.Stat(name); err == nil && otherErr == nil && os.SameFile(info, other) && !names[file] {
			return name
		}
	}
	return file
}
