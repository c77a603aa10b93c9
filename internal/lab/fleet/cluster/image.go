package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const (
	module       = "github.com/readyfx/readyfx"
	buildTimeout = 15 * time.Minute
)

// images are two that differ only in their SERVICE_VERSION, "old" and "new". Each has the replica,
// the backends and this machine's PostgreSQL, so that the cluster pulls nothing.
type images struct {
	old, new    string
	postgresDir string
}

// buildImages builds them, and pipes their archive to the shell command load.
func buildImages(ctx context.Context, repository, load string) (images, error) {
	ctx, cancel := context.WithTimeout(ctx, buildTimeout)
	defer cancel()
	dir, err := os.MkdirTemp("", "readyfx-images")
	if err != nil {
		return images{}, err
	}
	defer os.RemoveAll(dir)

	postgresDir, files, err := postgresFiles(ctx)
	if err != nil {
		return images{}, err
	}
	for _, program := range []string{"replica", "cluster/backends"} {
		built := filepath.Join(dir, filepath.Base(program))
		if _, err := output(ctx, "go", "build", "-buildvcs=false", "-o", built, module+"/internal/lab/fleet/"+program); err != nil {
			return images{}, err
		}
		if err := files.addProgram(ctx, "/"+filepath.Base(program), built); err != nil {
			return images{}, err
		}
	}
	// initdb refuses a user who has no name.
	files["/etc/passwd"] = filepath.Join(dir, "passwd")
	if err := os.WriteFile(files["/etc/passwd"], []byte("shop:x:65532:65532::/tmp:/bin/sh\n"), 0o600); err != nil {
		return images{}, err
	}
	layer, err := files.layer()
	if err != nil {
		return images{}, err
	}

	// A node keeps what it has under a tag, so each run has tags of its own.
	tag := fmt.Sprintf("%s:%d-", repository, time.Now().Unix())
	archive, err := pack(layer, tag, "old", "new")
	if err != nil {
		return images{}, err
	}
	loader := exec.CommandContext(ctx, "sh", "-c", load)
	loader.Stdin, loader.Stdout, loader.Stderr = archive, os.Stderr, os.Stderr
	if err := loader.Run(); err != nil {
		return images{}, fmt.Errorf("the command of -load failed: %w", err)
	}
	return images{old: tag + "old", new: tag + "new", postgresDir: postgresDir}, nil
}

// pack returns an archive with an image for each revision.
func pack(layer v1.Layer, tagPrefix string, revisions ...string) (*bytes.Buffer, error) {
	tagged := map[name.Reference]v1.Image{}
	for _, revision := range revisions {
		tag, err := name.NewTag(tagPrefix + revision)
		if err != nil {
			return nil, fmt.Errorf("-image: %w", err)
		}
		base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
			OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
			Config: v1.Config{Entrypoint: []string{"/replica"}, Env: []string{"SERVICE_VERSION=" + revision}},
		})
		if err != nil {
			return nil, err
		}
		if tagged[tag], err = mutate.AppendLayers(base, layer); err != nil {
			return nil, err
		}
	}
	archive := new(bytes.Buffer)
	return archive, tarball.MultiRefWrite(tagged, archive)
}

// output runs a program, and returns what it printed.
func output(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.TrimSpace(string(text)), nil
}
