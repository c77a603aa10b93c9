//go:build long

package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
)

// olderLibraries are the versions that a service must be able to keep.
var olderLibraries = map[string]string{
	"github.com/prometheus/client_golang": "v1.22.0",
	"github.com/spf13/cobra":              "v1.9.1",
	"go.opentelemetry.io/otel":            "v1.24.0",
	"google.golang.org/grpc":              "v1.63.0",
}

// mayRise reports whether adopting readyfx may raise a module. The golang.org/x modules
// follow x/tools and x/net, and pflag and logr follow OpenFeature.
func mayRise(module string) bool {
	return strings.HasPrefix(module, "golang.org/x/") || module == "github.com/spf13/pflag" || module == "github.com/go-logr/logr"
}

func TestAdoptingKeepsVersions(t *testing.T) {
	checkout, err := filepath.Abs("../../..")
	must(t, err)
	service := shell{env: os.Environ()}.with("GOWORK=off").newService(t, "testdata/older", "main.go")
	service.run(t, "go", "mod", "edit", "-go", "1.25.0")
	for module, version := range olderLibraries {
		service.run(t, "go", "mod", "edit", "-require", module+"@"+version)
	}
	before := tidy(t, service)
	for module, version := range olderLibraries {
		if before[module] != version {
			t.Fatalf("without readyfx: got %s %s, want %s", module, before[module], version)
		}
	}

	write(t, filepath.Join(service.dir, "adopt.go"),
		`package main; import (_ "`+readyfx+`/lifecycle"; _ "`+readyfx+`/deps/sqldep")`)
	service.run(t, "go", "mod", "edit", "-require", readyfx+"@v0.0.0", "-replace", readyfx+"="+checkout)
	adopted := tidy(t, service)
	if adopted["go.uber.org/fx"] == "" {
		t.Fatalf("the service does not use readyfx: it requires %v", adopted)
	}
	for module, was := range before {
		switch now := adopted[module]; {
		case now == was:
		case mayRise(module):
			t.Logf("importing readyfx moved %s from %s to %s", module, was, now)
		default:
			t.Errorf("importing readyfx moved %s from %s to %s", module, was, now)
		}
	}

	service.run(t, "go", "mod", "edit", "-tool", readyfx+"/flags/cmd/flagaudit")
	withTool := tidy(t, service)
	if withTool["golang.org/x/tools"] == "" {
		t.Fatalf("the service does not have flagaudit: it requires %v", withTool)
	}
	for module, was := range adopted {
		if now := withTool[module]; now != was {
			t.Errorf("adding flagaudit as a tool moved %s from %s to %s", module, was, now)
		}
	}
}

// tidy runs go mod tidy, and returns the version of each requirement and of "go".
func tidy(t *testing.T, service shell) map[string]string {
	t.Helper()
	service.run(t, "go", "mod", "tidy")
	content, err := os.ReadFile(filepath.Join(service.dir, "go.mod"))
	must(t, err)
	file, err := modfile.Parse("go.mod", content, nil)
	must(t, err)
	versions := map[string]string{"go": file.Go.Version}
	for _, required := range file.Require {
		versions[required.Mod.Path] = required.Mod.Version
	}
	return versions
}
