package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/modules"
)

// This file asks what the code outside the audited files may use.

// notAudited names the sites, and leaves out those in files that the search of another module has audited.
func (c *code) notAudited(sites []callsites.Site) []callsites.Site {
	c.name(sites)
	return slices.DeleteFunc(sites, func(site callsites.Site) bool {
		_, audited := slices.BinarySearchFunc(c.sites, site.File, func(own callsites.Site, file string) int { return strings.Compare(own.File, file) })
		return audited
	})
}

// skim calls read with each skimmer, and the folders of the modules that were not loaded.
func (c *code) skim(ctx context.Context, read func(skimmer *callsites.Skimmer, others []string) error) error {
	others, err := modules.Others(ctx, string(c.dir), c.loads)
	if err != nil {
		return fmt.Errorf("looking for Go modules: %w", err)
	}
	for _, skimmer := range c.skimmers {
		if err := read(skimmer, others); err != nil {
			return err
		}
	}
	return nil
}

// unseen returns the places outside the audited files that may use a pin of the files.
func (c *code) unseen(ctx context.Context, files ...audit.PinFile) (sites []callsites.Site, err error) {
	pinned := func(key string) bool {
		return slices.ContainsFunc(files, func(file audit.PinFile) bool { return file.Pins[key].Value != nil })
	}
	err = c.skim(ctx, func(skimmer *callsites.Skimmer, others []string) error {
		found, err := skimmer.Sites(ctx, others, pinned)
		sites = append(sites, found...)
		return err
	})
	return c.notAudited(sites), err
}

// unseenReaders returns, for the literals of findings that code outside the audit may read, a place in it.
func (c *code) unseenReaders(ctx context.Context, findings []audit.Finding) (map[*callsites.Literal]audit.Location, error) {
	var literals []*callsites.Literal
	for _, f := range findings {
		if f.Literal != nil {
			literals = append(literals, f.Literal)
		}
	}
	readers := map[*callsites.Literal]audit.Location{}
	return readers, c.skim(ctx, func(skimmer *callsites.Skimmer, others []string) error {
		found, err := skimmer.Readers(ctx, others, literals)
		for literal, site := range found {
			readers[literal] = audit.Location{File: c.dir.name(site.File), Line: site.Line}
		}
		return err
	})
}
