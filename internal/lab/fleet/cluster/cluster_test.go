//go:build long && unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	core "k8s.io/api/core/v1"

	"github.com/readyfx/readyfx/internal/lab/fleet/load"
	"github.com/readyfx/readyfx/internal/lab/fleet/report"
)

// asCommand in the environment names a kubeconfig, and makes the test binary a replay that waits for its interrupt.
const asCommand = "CLUSTER_TEST_KUBECONFIG"

func TestMain(m *testing.M) {
	kubeconfig := os.Getenv(asCommand)
	if kubeconfig == "" {
		os.Exit(m.Run())
	}
	ctx, _ := untilInterrupt()
	api, err := connect(ctx, kubeconfig)
	if err == nil {
		err = api.inNamespace(ctx, func(namespace) error {
			fmt.Println("waiting")
			<-ctx.Done()
			return ctx.Err()
		})
	}
	log.Fatal(err)
}

// A fakeCluster is an API server that knows namespaces alone.
type fakeCluster struct {
	kubeconfig string

	mu         sync.Mutex
	calls      int
	namespaces []string
	// failures has the statuses with which the next calls of each method fail. A POST that fails with 500 or above has its effect.
	failures map[string][]int
}

func newFakeCluster(t *testing.T, failures map[string][]int) *fakeCluster {
	c := &fakeCluster{failures: failures}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	c.kubeconfig = write(t, `{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": "`+server.URL+`"}}]}`)
	return c
}

func (c *fakeCluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls++
	status, object := http.StatusOK, core.Namespace{}
	if next := c.failures[r.Method]; len(next) > 0 && r.URL.Path != "/version" {
		status, c.failures[r.Method] = next[0], next[1:]
	}
	switch i := slices.Index(c.namespaces, path.Base(r.URL.Path)); {
	case r.Method == http.MethodPost && status/100 != 4 && json.NewDecoder(r.Body).Decode(&object) == nil:
		c.namespaces = append(c.namespaces, object.Name)
	case status != http.StatusOK || r.URL.Path == "/version":
	case i < 0:
		status = http.StatusNotFound
	case r.Method == http.MethodDelete:
		c.namespaces = slices.Delete(c.namespaces, i, i+1)
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(object) // The client may have been killed.
}

func (c *fakeCluster) seen() (calls int, namespaces []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls, slices.Clone(c.namespaces)
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOnlyTheNamedKubeconfigIsUsed(t *testing.T) {
	ambient := newFakeCluster(t, nil)
	t.Setenv("KUBECONFIG", ambient.kubeconfig)
	if _, err := parse([]string{"-load", "true"}); err == nil || !strings.Contains(err.Error(), "-kubeconfig") {
		t.Errorf("without -kubeconfig: %v", err)
	}
	for _, path := range []string{write(t, ""), filepath.Join(t.TempDir(), "missing")} {
		if _, err := connect(t.Context(), path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("with %s: %v", path, err)
		}
	}
	if calls, _ := ambient.seen(); calls > 0 {
		t.Errorf("the cluster of $KUBECONFIG got %d calls", calls)
	}
}

func TestTheNamespaceIsRemovedAfterASignal(t *testing.T) {
	for _, sent := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if signal.Ignored(sent) {
			continue // The test runs under nohup, which its child would inherit.
		}
		cluster := newFakeCluster(t, nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, os.Args[0])
		cmd.Env = append(os.Environ(), asCommand+"="+cluster.kubeconfig)
		output, err := cmd.StdoutPipe()
		if err != nil {
			t.Fatal(err)
		}
		cmd.Stderr = cmd.Stdout
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if lines.Text() == "waiting" {
				break
			}
		}
		_, during := cluster.seen()
		// Ctrl-C also ends a tee that reads the output.
		err = errors.Join(output.Close(), cmd.Process.Signal(sent), cmd.Wait())
		if _, after := cluster.seen(); len(during) != 1 || len(after) > 0 {
			t.Errorf("%v: the namespaces were %q, and are %q after %v", sent, during, after, err)
		}
	}
}

func TestTheNamespaceIsRemovedThroughTheClustersOwnTrouble(t *testing.T) {
	errReplay := errors.New("the replay failed")
	for name, tc := range map[string]struct {
		failures map[string][]int
		want     string
		left     int
	}{
		"the API server is away for a moment": {map[string][]int{http.MethodDelete: {503}, http.MethodGet: {503}}, errReplay.Error(), 0},
		"the reply to the creation is lost":   {map[string][]int{http.MethodPost: {504}}, "504", 0},
		"the creation is refused":             {map[string][]int{http.MethodPost: {403}, http.MethodDelete: {403}}, "403", 0},
		"the removal is refused":              {map[string][]int{http.MethodDelete: {403}}, "delete it with kubectl", 1},
	} {
		cluster := newFakeCluster(t, tc.failures)
		api, err := connect(t.Context(), cluster.kubeconfig)
		if err != nil {
			t.Fatal(err)
		}
		err = api.inNamespace(t.Context(), func(namespace) error { return errReplay })
		_, left := cluster.seen()
		if len(left) != tc.left || !strings.Contains(fmt.Sprint(err), tc.want) || strings.Contains(fmt.Sprint(err), "may be left") != (tc.left > 0) {
			t.Errorf("%s: %q are left, after: %v", name, left, err)
		}
	}
}

func TestOutcome(t *testing.T) {
	at := func(tenths int) time.Duration { return time.Duration(tenths) * time.Second / 10 }
	o := outcome{faultBegan: at(10), faultEnded: at(20), log: load.Log{
		{At: at(2), Word: "announced"}, {At: at(12), Failure: "no answer"}, {At: at(24), Failure: "no answer"}, {At: at(25), Word: "announced"},
	}}
	if err := o.check(); err != nil || o.recovery() != at(4) {
		t.Errorf("got %v and a recovery of %v", err, o.recovery())
	}
	want := []report.Point{{Second: -1, Serving: 6, Sent: 1}, {Second: 0, Serving: 2, Sent: 1, Failed: 1}, {Second: 1, Serving: 5, Sent: 2, Failed: 1}}
	if got := o.timeline([]sample{{at(5), 6}, {at(15), 2}, {at(25), 5}}); !reflect.DeepEqual(got, want) {
		t.Errorf("the timeline is %v, want %v", got, want)
	}
	if o.faultBegan = at(13); o.check() == nil {
		t.Error("a failure before the fault was accepted")
	}
}
