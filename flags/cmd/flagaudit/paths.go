package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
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

// inRepository returns the way from the root of the repository to the working
// directory. Without a repository, the folder in which the command was started is the root.
func (d workDir) inRepository(started string) string {
	dir := resolved(string(d))
	for root, below := dir, ""; root != below; root, below = filepath.Dir(root), root {
		// In a linked work tree or a submodule, .git is a file.
		if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			return workDir(root).name(dir)
		}
	}
	if way := workDir(resolved(started)).name(dir); filepath.IsLocal(way) {
		return way
	}
	return "."
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// under returns result with prefix before each relative path.
func under(prefix string, result audit.Result) audit.Result {
	move := func(place *audit.Location) {
		if !filepath.IsAbs(place.File) {
			place.File = filepath.ToSlash(filepath.Join(prefix, place.File))
		}
	}
	result.Findings = slices.Clone(result.Findings)
	for i := range result.Findings {
		f := &result.Findings[i]
		move(&f.Location)
		f.Related = slices.Clone(f.Related)
		for j := range f.Related {
			move(&f.Related[j])
		}
	}
	return result
}

func readAtMost(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}
