// Package report turns the results of the fleet replays into a Markdown table and an SVG chart.
package report

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// A Scenario has a run for each wiring. All its runs have the same figures, in the same order.
// The chart shows the first figure.
type Scenario struct {
	Title string
	Note  string // It says in one line how to read the chart. Without it the scenario is not drawn.
	Runs  []Run
}

// A Run is one fleet's way through a scenario.
type Run struct {
	Wiring  string
	Fault   time.Duration // The fault begins at second 0, and lasts this long.
	Figures []Figure
	Points  []Point
}

// A Figure is a cell of the table, and the name of its row.
type Figure struct{ Name, Value string }

// A Point is one second of a run.
type Point struct{ Second, Serving, Sent, Failed int }

// Count writes a number with commas.
func Count(n int) string {
	if n > -1000 && n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), max(n%1000, -n%1000))
}

// Table has a row for each figure and a column for each wiring.
func Table(scenarios []Scenario) string {
	var table strings.Builder
	row := func(first string, runs []Run, cell func(Run) string) {
		table.WriteString("| " + first + " |")
		for _, run := range runs {
			table.WriteString(" " + cell(run) + " |")
		}
		table.WriteString("\n")
	}
	for _, s := range scenarios {
		if table.Len() == 0 {
			row("", s.Runs, func(run Run) string { return run.Wiring })
			row("---", s.Runs, func(Run) string { return "---:" })
		}
		row("**"+s.Title+"**", s.Runs, func(Run) string { return "" })
		for i, figure := range s.Runs[0].Figures {
			row(figure.Name, s.Runs, func(run Run) string { return run.Figures[i].Value })
		}
	}
	return table.String()
}

const tableBegins, tableEnds = "<!-- results -->\n", "<!-- end of results -->\n"

// Write replaces the table between the page's markers, and the chart.
func Write(pagePath, chartPath string, scenarios []Scenario) error {
	page, err := os.ReadFile(pagePath)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(page), tableBegins)
	_, after, found := strings.Cut(rest, tableEnds)
	if !found {
		return fmt.Errorf("%s has no place for the table: add the lines %q and %q", pagePath, tableBegins, tableEnds)
	}
	chart, err := drawChart(scenarios)
	if err != nil {
		return err
	}
	if err := os.WriteFile(chartPath, chart, 0o644); err != nil {
		return err
	}
	return os.WriteFile(pagePath, []byte(before+tableBegins+"\n"+Table(scenarios)+"\n"+tableEnds+after), 0o644)
}
