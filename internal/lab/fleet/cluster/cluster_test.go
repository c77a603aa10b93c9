//go:build long

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/readyfx/readyfx/internal/lab/fleet/load"
	"github.com/readyfx/readyfx/internal/lab/fleet/report"
)

// fakeCluster returns the kubeconfig of an API server that knows namespaces alone, and its calls so far.
func fakeCluster(t *testing.T) (kubeconfig string, calls func() []string) {
	var (
		mu   sync.Mutex
		seen []string
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, r.Method+" "+r.URL.Path)
		if r.Method == http.MethodGet && r.URL.Path != "/version" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, `{"metadata": {"name": "readyfx-replay-x"}}`)
	}))
	t.Cleanup(server.Close)
	return write(t, `{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": "`+server.URL+`"}}]}`), func() []string {
			mu.Lock()
			defer mu.Unlock()
			return slices.Clone(seen)
		}
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOnlyTheNamedKubeconfigIsUsed(t *testing.T) {
	ambient, calls := fakeCluster(t)
	t.Setenv("KUBECONFIG", ambient)
	if _, err := parse([]string{"-load", "true"}); err == nil || !strings.Contains(err.Error(), "-kubeconfig") {
		t.Errorf("without -kubeconfig: %v", err)
	}
	for _, path := range []string{write(t, ""), filepath.Join(t.TempDir(), "missing")} {
		if _, err := connect(t.Context(), path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("with %s: %v", path, err)
		}
	}
	if got := calls(); len(got) > 0 {
		t.Errorf("the cluster of $KUBECONFIG got %q", got)
	}
}

func TestTheNamespaceIsRemovedAfterAnInterrupt(t *testing.T) {
	kubeconfig, calls := fakeCluster(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	api, err := connect(ctx, kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	err = api.inNamespace(ctx, func(namespace) error { interrupt(); return ctx.Err() })
	const created = "/api/v1/namespaces/readyfx-replay-x"
	want := []string{"GET /version", "POST /api/v1/namespaces", "DELETE " + created, "GET " + created}
	if got := calls(); !errors.Is(err, context.Canceled) || !slices.Equal(got, want) {
		t.Errorf("got %v after the calls %q, want %q", err, got, want)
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
