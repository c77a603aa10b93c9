package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
)

type search struct {
	sites    []callsites.Site
	skimmer  *callsites.Skimmer
	imported map[string]callsites.Supply
	err      error
}

var searches = map[string]search{}

// findOnce is callsites.Find, which it calls only for code that it has not searched
// in that way yet. Most runs differ in their other files, and the go command is slow.
func findOnce(ctx context.Context, cfg callsites.Config) ([]callsites.Site, *callsites.Skimmer, error) {
	code, err := codeUnder(shopDir)
	if err != nil {
		return nil, nil, err
	}
	key := fmt.Sprintf("%q %v %q", [][]string{{cfg.Dir, os.Getenv("GOWORK")}, cfg.Patterns, cfg.Tags, cfg.Env}, cfg.Shared, code)
	found, ok := searches[key]
	if !ok {
		fresh := cfg
		fresh.Imported = map[string]callsites.Supply{}
		found.sites, found.skimmer, found.err = callsites.Find(ctx, fresh)
		found.imported = fresh.Imported
		searches[key] = found
	}
	for path, supply := range found.imported {
		cfg.Imported[path] = cfg.Imported[path].With(supply)
	}
	sites := slices.Clone(found.sites)
	for i := range sites {
		sites[i].OnError = slices.Clone(sites[i].OnError)
	}
	return sites, found.skimmer, found.err
}

// codeUnder returns all that a search depends on: the code, and the names of the files that it could embed.
func codeUnder(root string) (code []string, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if ext := filepath.Ext(path); ext == ".go" || ext == ".mod" || ext == ".work" {
			text, err := os.ReadFile(path)
			code = append(code, path, string(text))
			return err
		}
		if filepath.Dir(path) != root {
			code = append(code, path)
		}
		return nil
	})
	return code, err
}

// findInWholeShop searches the whole shop once, and returns the sites under cfg.Dir.
func findInWholeShop(ctx context.Context, cfg callsites.Config) ([]callsites.Site, *callsites.Skimmer, error) {
	within := cfg.Dir + string(filepath.Separator)
	cfg.Dir, cfg.Patterns = shopDir, nil
	sites, skimmer, err := findOnce(ctx, cfg)
	return slices.DeleteFunc(sites, func(site callsites.Site) bool { return !strings.HasPrefix(site.File, within) }), skimmer, err
}
