//go:build long

package install

import (
	"slices"
	"strings"
	"testing"
)

// coreModules are the libraries of the core packages, and what those import.
var coreModules = []string{
	"github.com/cenkalti/backoff/v5",
	"github.com/go-json-experiment/json",
	"github.com/go-logr/logr",
	"github.com/open-feature/go-sdk",
	"github.com/sony/gobreaker/v2",
	"go.uber.org/dig",
	"go.uber.org/fx",
	"go.uber.org/multierr",
	"go.uber.org/zap",
	"golang.org/x/sys",
	"golang.org/x/text",
}

var corePackages = []string{"breaker", "deps", "flags", "lifecycle"}

func coreService(t *testing.T, s shell) shell { return s.newService(t, "testdata/core", "main.go") }

func testCoreAlone(t *testing.T, r release) {
	service := coreService(t, r.byZip())
	service.run(t, "go", "get", readyfx+"@"+zipVersion)
	service.run(t, "go", "mod", "tidy")
	service.run(t, "go", "run", ".")
	if extra := beyondCore(t, service); len(extra) > 0 {
		t.Errorf("a service that imports only the core packages compiles %q", extra)
	}

	// The same check sees a driver of ours, and another module.
	write(t, service.dir+"/driver.go", `package main; import _ "`+readyfx+`/deps/natsdep"`)
	service.run(t, "go", "get", ".")
	extra := beyondCore(t, service)
	for _, want := range []string{readyfx + "/deps/natsdep", "github.com/nats-io/nats.go"} {
		if !slices.Contains(extra, want) {
			t.Errorf("with a driver: got %q, want %s among them", extra, want)
		}
	}
}

// beyondCore lists the packages that the service compiles and the core has no use for.
func beyondCore(t *testing.T, service shell) (extra []string) {
	const format = `{{if and .Module .DepOnly}}{{.ImportPath}} {{.Module.Path}}{{end}}`
	for line := range strings.Lines(service.run(t, "go", "list", "-deps", "-f", format, ".")) {
		pkg, module, _ := strings.Cut(strings.TrimSpace(line), " ")
		dir, ours := strings.CutPrefix(pkg, readyfx+"/")
		isCore := ours && (slices.Contains(corePackages, dir) || slices.Contains(strings.Split(dir, "/"), "internal"))
		if !isCore && !slices.Contains(coreModules, module) {
			extra = append(extra, pkg)
		}
	}
	return extra
}
