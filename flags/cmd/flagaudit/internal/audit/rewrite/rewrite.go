// Package rewrite replaces a user's file in one step.
package rewrite

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"
)

// ErrChanged says that somebody else wrote a file after it was read.
var ErrChanged = errors.New("it has changed since it was read: run the command again")

// File replaces the content of path, which must still be before, with after. A
// nil before creates the file. It keeps the file's mode and writes through a
// symbolic link. The caller names the file in an error.
func File(path string, before, after []byte) error {
	current, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !bytes.Equal(current, before) {
		return ErrChanged
	}
	target, err := Target(path)
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(target); err == nil {
		mode = info.Mode().Perm()
	}
	return atomicwriter.WriteFile(target, after, mode)
}

// Target returns the file that path leads to through symbolic links. Unlike its
// folder, that file need not exist.
func Target(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", fmt.Errorf("its folder is not there: %w", err)
		}
		path = filepath.Join(dir, name)
		if info, err := os.Lstat(path); err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return path, nil
		}
		if path, err = os.Readlink(path); err != nil {
			return "", err
		}
		if !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path
		}
	}
	return "", errors.New("its symbolic links form a loop")
}
