package drill

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/lifecycle/drill/internal/fit"
	"github.com/readyfx/readyfx/lifecycle/drill/internal/kube"
)

// ManifestOption adjusts [Manifest]. One may serve several calls at once.
type ManifestOption interface{ applyToManifest(*manifestSettings) }

type manifestSettings struct{ container string }

type containerName string

func (name containerName) applyToManifest(s *manifestSettings) { s.container = string(name) }

// Container names the service's container, where the files have several that could
// be it. Each container of that name is checked, native sidecars included. By default
// it is a pod's only container, its kubectl default, or the only one that has probes.
func Container(name string) ManifestOption { return containerName(name) }

// Manifest builds the application that app returns, without starting it, and fails t
// for each setting in the rendered Kubernetes files that does not fit it, with the
// file, line and remedy:
//
//   - a probe whose port, path, scheme or gRPC service the service does not answer;
//   - a liveness probe that asks for readiness, or the reverse;
//   - no readiness probe, for a service that takes traffic;
//   - a probe that would kill a start which is within its timeouts;
//   - a readiness probe that is slower than lifecycle.Config.DrainDelay;
//   - a grace period below fx.StopTimeout plus the preStop sleep;
//   - files that have no workload, or are not rendered.
//
// The files are YAML or JSON. What cannot be judged, such as an exec probe or the
// port of a server of your own, is logged and passes.
//
// The container's literal env values, and those of the ConfigMaps in the files, are set
// while app is called and the application is built. Give any others with t.Setenv.
// To override one, such as the path of a mounted file, call t.Setenv inside app.
// Manifest cannot be used in a parallel test.
//
// No dependency is dialled or waited for. Constructors get clients that never connect.
// Where they could reach a server all the same, as with deps.Eager, deps.Provided, a
// driver that has no Placeholder or an undeclared client, the build ends early, and
// servers of your own are not seen. A [Stub] lets the build go on.
func Manifest(t testing.TB, app func() fx.Option, files []string, opts ...ManifestOption) {
	t.Helper()
	var settings manifestSettings
	for _, opt := range opts {
		if opt != nil {
			opt.applyToManifest(&settings)
		}
	}
	switch {
	case app == nil:
		t.Fatalf("drill.Manifest got a nil function: pass one that returns the application's options")
	case len(files) == 0:
		t.Fatalf("drill.Manifest got no files, and so no workload: name the rendered Kubernetes files")
	}
	containers, err := kube.Read(files, settings.container, os.LookupEnv)
	if err != nil {
		t.Errorf("%v", err)
	}
	for _, container := range containers {
		checkContainer(t, app, container)
	}
}

func checkContainer(t testing.TB, app func() fx.Option, container *kube.Container) {
	t.Helper()
	t.Logf("%v: checking %v", container.At, container)
	defer setEnv(t, container.Env.Values)()
	built, endedEarly, err := inspect(app, container.Env.Incomplete())
	if err != nil {
		t.Errorf("%v: the application cannot be built with the environment of %v: %v%s", container.At, container, err, remedyForBuild(err, container.Env))
		return
	}
	if endedEarly != nil {
		t.Logf("the build ended early, so servers of your own are not seen: %v", endedEarly)
	}
	findings, notes := fit.Check(built, container)
	for _, note := range notes {
		t.Logf("%v", note)
	}
	for _, finding := range findings {
		t.Errorf("%v", finding)
	}
}

// setEnv does not leave it to the end of the test to restore the variables, since
// the next container must not see them.
func setEnv(t testing.TB, values map[string]string) (restore func()) {
	var undo []func() error
	for name, value := range values {
		if old, wasSet := os.LookupEnv(name); wasSet {
			undo = append(undo, func() error { return os.Setenv(name, old) })
		} else {
			undo = append(undo, func() error { return os.Unsetenv(name) })
		}
		t.Setenv(name, value)
	}
	return func() {
		for _, step := range undo {
			_ = step() // The name has been set, so it is valid.
		}
	}
}

// remedyForBuild names what the build has had to do without.
func remedyForBuild(err error, env kube.Env) string {
	if errors.Is(err, fs.ErrNotExist) {
		return "\nThe test lacks the container's files: to point at a copy, call t.Setenv inside the function that returns the application."
	}
	names := env.Unknown
	if env.FromSecret || env.FromOtherConfigMap {
		names = append(names, "those of envFrom")
	}
	if len(names) == 0 {
		return ""
	}
	return "\nThe files do not give every variable (" + strings.Join(names, ", ") + "): set those that it needs with t.Setenv."
}
