package report_test

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/readyfx/readyfx/internal/lab/fleet/report"
)

var outage = []report.Scenario{{Title: "A <b> & c", Note: "A note.", Runs: []report.Run{
	{
		Wiring: "readyfx", Fault: time.Second, Figures: []report.Figure{{Name: "Restarts", Value: "0"}},
		Points: []report.Point{{Second: -1, Serving: 12, Sent: 10}, {Second: 0, Serving: 12}},
	},
	{
		Wiring: "usual", Fault: time.Second, Figures: []report.Figure{{Name: "Restarts", Value: "7"}},
		Points: []report.Point{{Second: -1, Serving: 12, Sent: 10}, {Second: 0, Serving: 3, Sent: 2400, Failed: 1200}},
	},
}}}

func write(t *testing.T, page string) (newPage, chart []byte, err error) {
	t.Helper()
	dir := t.TempDir()
	pagePath, chartPath := filepath.Join(dir, "page.md"), filepath.Join(dir, "chart.svg")
	if err := os.WriteFile(pagePath, []byte(page), 0o600); err != nil {
		t.Fatal(err)
	}
	err = report.Write(pagePath, chartPath, outage)
	newPage, _ = os.ReadFile(pagePath)
	chart, _ = os.ReadFile(chartPath)
	return newPage, chart, err
}

const page = "above\n<!-- results -->\nold\n<!-- end of results -->\nbelow\n"

func TestWriteReplacesTheTableAlone(t *testing.T) {
	got, _, err := write(t, page)
	table := "\n|  | readyfx | usual |\n| --- | ---: | ---: |\n| **A <b> & c** |  |  |\n| Restarts | 0 | 7 |\n\n"
	if want := strings.Replace(page, "old\n", table, 1); err != nil || string(got) != want {
		t.Errorf("got error %v and\n%s\nwant\n%s", err, got, want)
	}
}

func TestWriteLeavesAPageWithoutMarkers(t *testing.T) {
	if got, chart, err := write(t, "prose\n"); err == nil || string(got) != "prose\n" || chart != nil {
		t.Errorf("got error %v, page %q and a chart of %d bytes", err, got, len(chart))
	}
}

func TestChartPlotsThePoints(t *testing.T) {
	_, chart, err := write(t, page)
	var svg struct {
		Texts []string `xml:"g>text"`
		Paths []struct {
			Class string `xml:"class,attr"`
			D     string `xml:"d,attr"`
		} `xml:"g>g>path"`
	}
	if err == nil {
		err = xml.Unmarshal(chart, &svg)
	}
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"A <b> & c", "Restarts: readyfx 0; usual 7"}; !slices.Equal(svg.Texts[:2], want) {
		t.Errorf("the panel is headed %q, want %q", svg.Texts[:2], want)
	}
	var usual []string
	for _, path := range svg.Paths {
		if path.Class == "usual" {
			usual = append(usual, path.D)
		}
	}
	// Serving falls to a quarter of the plot's height, and failures rise to half.
	if want := []string{"M0 0.0V0.0H165V45.0H330", "M0 60.0V60.0H165V30.0H330"}; !slices.Equal(usual, want) {
		t.Errorf("the usual wiring is drawn as %q, want %q", usual, want)
	}
}

func TestCount(t *testing.T) {
	for n, want := range map[int]string{0: "0", 999: "999", 1000: "1,000", 1020003: "1,020,003", -1: "-1", -1005: "-1,005"} {
		if got := report.Count(n); got != want {
			t.Errorf("Count(%d) = %s, want %s", n, got, want)
		}
	}
}
