package main

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// A fileSet maps each path in an image to the file on this machine that goes there.
type fileSet map[string]string

// postgresFiles returns what Debian's PostgreSQL needs to run, and the folder of its programs.
func postgresFiles(ctx context.Context) (dir string, files fileSet, err error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // The pattern is valid.
	if len(found) == 0 {
		return "", nil, errors.New("the images take this machine's PostgreSQL, which is missing: on Debian, apt-get install postgresql")
	}
	dir, files = filepath.Dir(slices.Max(found)), fileSet{}
	home := filepath.Dir(dir)
	for _, program := range []string{dir + "/initdb", dir + "/postgres", home + "/lib/plpgsql.so", home + "/lib/dict_snowball.so", "/bin/sh"} {
		if err := files.addProgram(ctx, program, program); err != nil {
			return "", nil, err
		}
	}
	err = filepath.WalkDir(strings.Replace(home, "/lib/", "/share/", 1), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[path] = path
		}
		return err
	})
	return dir, files, err
}

var sharedLibrary = regexp.MustCompile(`(/\S+) \(0x`)

// addProgram adds a program with its shared libraries.
func (files fileSet) addProgram(ctx context.Context, path, source string) error {
	files[path] = source
	libraries, err := exec.CommandContext(ctx, "ldd", source).Output()
	if _, static := errors.AsType[*exec.ExitError](err); err != nil && !static {
		return err
	}
	for _, match := range sharedLibrary.FindAllStringSubmatch(string(libraries), -1) {
		files[match[1]] = match[1]
	}
	return nil
}

func (files fileSet) layer() (v1.Layer, error) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		content, err := os.ReadFile(files[path])
		if err != nil {
			return nil, err
		}
		if err := archive.WriteHeader(&tar.Header{Name: path[1:], Mode: 0o755, Size: int64(len(content))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(content); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
}
