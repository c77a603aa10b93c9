package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"os"
	"slices"
	"strings"
)

//go:embed chart.svg.tmpl
var chartSource string

// These measures, in pixels, are the template's too.
const panelWidth, plotWidth, plotHeight = 440, 360, 240

// A plot has the calls a second that succeeded, by load and then by contender.
type plot struct {
	title   string
	goodput [][]float64
}

// writeChart draws goodput against load, which is on a logarithmic axis.
func writeChart(path string, plots []plot) error {
	type mark struct{ At, Value float64 }
	type line struct {
		Contender int
		Points    string
	}
	type panel struct {
		Title string
		X     int
		Lines []line
	}
	var chart struct {
		Loads, Rates []mark
		Panels       []panel
	}
	least, most := overloads[0], overloads[len(overloads)-1]
	for _, times := range overloads {
		chart.Loads = append(chart.Loads, mark{math.Round(plotWidth * math.Log(times/least) / math.Log(most/least)), times})
	}
	y := func(rate float64) float64 { return math.Round(plotHeight * (1 - rate/capacity)) }
	for rate := 0.0; rate <= capacity; rate += capacity / 4 {
		chart.Rates = append(chart.Rates, mark{y(rate), rate})
	}
	for i, p := range plots {
		drawn := panel{Title: p.title, X: i * panelWidth}
		for contender := range slices.Backward(contenders) {
			var points []string
			for load, rates := range p.goodput {
				points = append(points, fmt.Sprintf("%g,%g", chart.Loads[load].At, y(rates[contender])))
			}
			drawn.Lines = append(drawn.Lines, line{contender, strings.Join(points, " ")})
		}
		chart.Panels = append(chart.Panels, drawn)
	}
	var svg bytes.Buffer
	if err := template.Must(template.New("chart").Parse(chartSource)).Execute(&svg, chart); err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o644)
}
