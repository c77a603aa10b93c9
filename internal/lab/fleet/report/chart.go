package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"strings"
)

//go:embed chart.svg.tmpl
var chartSource string

var chartTemplate = template.Must(template.New("chart").Parse(chartSource))

// These measures, in pixels, are the template's too.
const (
	headerHeight, panelWidth, panelHeight = 66, 445, 252
	plotWidth, plotHeight                 = 330, 60
)

// A panel is one scenario: a plot of serving replicas above one of failed requests.
type panel struct {
	Title, Note, Headline string
	X, Y                  int
	FaultX, FaultW        float64
	Replicas              int // It is the top of the upper plot's axis.
	TopPercent            int // It is the top of the lower plot's axis.
	Ticks                 []tick
	Lines                 []line
}

type tick struct {
	X     float64
	Label int
}

type line struct{ Wiring, Serving, Failed, Figure string }

// drawChart draws the first two runs of each scenario that has a note, in two columns.
func drawChart(scenarios []Scenario) ([]byte, error) {
	var panels []panel
	for _, s := range scenarios {
		if s.Note == "" {
			continue
		}
		i, p := len(panels), drawPanel(s.Runs[:2])
		p.Title, p.Note, p.Headline = s.Title, s.Note, s.Runs[0].Figures[0].Name
		p.X, p.Y = i%2*panelWidth, headerHeight+i/2*panelHeight
		panels = append(panels, p)
	}
	var svg bytes.Buffer
	err := chartTemplate.Execute(&svg, struct {
		Height int
		Panels []panel
	}{headerHeight + (len(panels)+1)/2*panelHeight, panels})
	return svg.Bytes(), err
}

func drawPanel(runs []Run) panel {
	first, last, worst := 0, 1, 0.0
	for _, run := range runs {
		for _, point := range run.Points {
			first, last, worst = min(first, point.Second), max(last, point.Second+1), max(worst, point.percentFailed())
		}
	}
	x := func(second float64) float64 {
		return math.Round((second-float64(first))/float64(last-first)*plotWidth*10) / 10
	}
	p := panel{FaultX: x(0), FaultW: math.Round(x(runs[0].Fault.Seconds()) - x(0)), Replicas: runs[0].Points[0].Serving, TopPercent: 100}
	for _, top := range []int{25, 10} {
		if worst <= float64(top) {
			p.TopPercent = top
		}
	}
	for second := 0; second <= last; second += 30 {
		p.Ticks = append(p.Ticks, tick{x(float64(second)), second})
	}
	for _, run := range runs {
		steps := func(share func(Point) float64) string {
			var path strings.Builder
			for i, point := range run.Points {
				y := plotHeight * (1 - min(share(point), 1))
				if i == 0 {
					fmt.Fprintf(&path, "M%g %.1f", x(float64(point.Second)), y)
				}
				fmt.Fprintf(&path, "V%.1fH%g", y, x(float64(point.Second+1)))
			}
			return path.String()
		}
		p.Lines = append(p.Lines, line{
			Wiring:  run.Wiring,
			Serving: steps(func(point Point) float64 { return float64(point.Serving) / float64(p.Replicas) }),
			Failed:  steps(func(point Point) float64 { return point.percentFailed() / float64(p.TopPercent) }),
			Figure:  run.Figures[0].Value,
		})
	}
	return p
}

func (p Point) percentFailed() float64 { return 100 * float64(p.Failed) / float64(max(p.Sent, 1)) }
