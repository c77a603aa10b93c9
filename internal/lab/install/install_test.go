//go:build long

package install

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/internal/lab/servers"
)

var commands = []string{"flags/cmd/flagaudit", "lifecycle/cmd/smokecheck"}

func TestFromOutside(t *testing.T) {
	r := publish(t)
	t.Run("module zip", func(t *testing.T) { testVersion(t, r.quickstart(t, r.byZip()), zipVersion) })
	t.Run("git URL", func(t *testing.T) { testVersion(t, r.quickstart(t, r.byGit()), gitVersion) })
	t.Run("clone", func(t *testing.T) {
		steps, err := filepath.Abs("testdata/from-clone.sh")
		must(t, err)
		service, bin := r.quickstart(t, r.outside), t.TempDir()
		service.with("GOBIN="+bin).run(t, "sh", "-e", steps)
		testQuickstart(t, service, bin)
		testFlagaudit(t, service, bin)
	})
	t.Run("core packages alone", func(t *testing.T) { testCoreAlone(t, r) })
}

func testVersion(t *testing.T, service shell, version string) {
	bin := t.TempDir()
	for _, command := range commands {
		service.in(bin).with("GOBIN="+bin).run(t, "go", "install", readyfx+"/"+command+"@"+version)
		if got := service.run(t, filepath.Join(bin, filepath.Base(command)), "--version"); !strings.Contains(got, version) {
			t.Errorf("%s --version: got %q, want %s", command, got, version)
		}
	}
	service.run(t, "go", "get", readyfx+"@"+version)
	service.run(t, "go", "mod", "tidy")
	testQuickstart(t, service, bin)
	testFlagaudit(t, service, bin)
}

// testQuickstart builds and starts the service, and has smokecheck wait for it.
func testQuickstart(t *testing.T, service shell, bin string) {
	program := filepath.Join(bin, "quickstart")
	service.run(t, "go", "build", "-o", program, ".")

	redisURL := servers.URL("redis", servers.Redis(t).Addr())
	natsURL := servers.URL("nats", servers.NATS(t).Addr().String())
	subscriber, err := nats.Connect(natsURL, nats.Timeout(30*time.Second))
	must(t, err)
	defer subscriber.Close()
	events, err := subscriber.SubscribeSync("visits")
	must(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	addr := fmt.Sprintf("127.0.0.1:%d", servers.SteadyPort(t))
	cmd := service.with("ADDR="+addr, "REDIS_URL="+redisURL, "NATS_URL="+natsURL, "SERVICE_VERSION=abc1234", "READYFX_OFF=").command(ctx, program)
	cmd.Stderr = t.Output()
	must(t, cmd.Start())
	defer func() {
		cancel()
		_ = cmd.Wait() // killed; the example's own test covers the drain
	}()

	smokecheck, probe := filepath.Join(bin, "smokecheck"), "http://"+addr+"/readyz"
	service.run(t, smokecheck, "--revision", "abc1234", "--attempts", "600", "--interval", "100ms", probe)
	service.wantExit(t, 1, smokecheck, "--revision", "def5678", "--attempts", "1", probe)

	// NATS is optional, so it may come up after readiness.
	for visitor := 1; ; visitor++ {
		if got, want := get(ctx, t, "http://"+addr), fmt.Sprintf("Welcome, visitor %d\n", visitor); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
		if _, err := events.NextMsg(100 * time.Millisecond); err == nil {
			return
		}
	}
}

// testFlagaudit has production drift from the service's pin, and mends that.
func testFlagaudit(t *testing.T, service shell, bin string) {
	write(t, filepath.Join(service.dir, "production.json"),
		`{"flags": {"greeting": {"state": "ENABLED", "variants": {"new": "Howdy"}, "defaultVariant": "new"}}}`)
	flagaudit := func(wantExit int, verb string) string {
		return service.wantExit(t, wantExit, filepath.Join(bin, "flagaudit"), verb, "--production", "production.json", "--pins", "pins.json", "./...")
	}
	if report := flagaudit(1, "check"); !strings.Contains(report, "main.go") || !strings.Contains(report, "Howdy") {
		t.Errorf("the report lacks the call site or production's value:\n%s", report)
	}
	flagaudit(0, "pin")
	flagaudit(0, "check")
}

func get(ctx context.Context, t *testing.T, url string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	must(t, err)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(t, err)
	return string(body)
}
