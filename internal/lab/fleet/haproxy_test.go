//go:build linux && long

package fleet_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/readyfx/readyfx/internal/lab/servers"
)

// checkEvery is the inter of testdata/haproxy.cfg.
const checkEvery = 500 * time.Millisecond

// A balancer is an HAProxy process. Its fields fill testdata/haproxy.cfg.
type balancer struct {
	Addr, StatsAddr string
	Servers         []string // Each is named by its address.
	Retries         bool
}

func (b balancer) start(t *testing.T) {
	t.Helper()
	config, err := template.ParseFiles("testdata/haproxy.cfg")
	must(t, err)
	file, err := os.Create(filepath.Join(t.TempDir(), "haproxy.cfg"))
	must(t, err)
	defer file.Close()
	must(t, config.Execute(file, b))
	servers.HAProxy(t, file.Name())
}

// inRotation returns the servers that HAProxy sends requests to.
func (b balancer) inRotation() ([]string, error) {
	resp, err := prober.Get("http://" + b.StatsAddr + "/;csv")
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	rows, err := csv.NewReader(resp.Body).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("reading HAProxy's statistics: %w", err)
	}
	const nameColumn, statusColumn = 1, 17 // HAProxy's management guide fixes these.
	var up []string
	for _, row := range rows {
		if slices.Contains(b.Servers, row[nameColumn]) && strings.HasPrefix(row[statusColumn], "UP") {
			up = append(up, row[nameColumn])
		}
	}
	return up, nil
}
