//go:build linux && long

package fleet_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/readyfx/readyfx/internal/lab/servers"
)

// A balancer is an HAProxy process. Its fields fill testdata/haproxy.cfg.
type balancer struct {
	Addr, StatsAddr          string
	Servers                  []string // each is named by its address
	CheckEvery, CheckTimeout time.Duration
	Retries                  bool
}

var direct = &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}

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
	resp, err := direct.Get("http://" + b.StatsAddr + "/;csv")
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	rows, err := csv.NewReader(resp.Body).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("reading HAProxy's statistics: %w", err)
	}
	const nameColumn, statusColumn = 1, 17 // fixed by HAProxy's management guide
	var up []string
	for _, row := range rows {
		if slices.Contains(b.Servers, row[nameColumn]) && strings.HasPrefix(row[statusColumn], "UP") {
			up = append(up, row[nameColumn])
		}
	}
	return up, nil
}
