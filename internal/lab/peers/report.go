package main

import (
	"fmt"
	"io"
	"math"
	"strconv"
)

// A target bounds a figure. The zero value is none.
type target struct {
	text  string
	holds func(float64) bool
}

var noTarget target

func atMost(limit float64) target {
	return target{"≤ " + number(limit), func(x float64) bool { return x <= limit }}
}

func atLeast(limit float64) target {
	return target{"≥ " + number(limit), func(x float64) bool { return x >= limit }}
}

func under(limit float64) target {
	return target{"< " + number(limit), func(x float64) bool { return x < limit }}
}

// A report prints rows as they are measured.
type report struct {
	out             io.Writer
	targets, misses int
}

func (r *report) begin(name string) {
	fmt.Fprintf(r.out, "\n## %s\n\n| What | readyfx | Compared with | Result | Target |\n|---|---|---|---|---|\n", name)
}

func (r *report) row(what, ours, theirs, result string, figure float64, t target) {
	verdict := t.text
	if t.holds != nil {
		r.targets++
		if !t.holds(figure) {
			r.misses++
			verdict += ", **missed**"
		}
	}
	fmt.Fprintf(r.out, "| %s | %s | %s | %s | %s |\n", what, ours, theirs, result, verdict)
}

// cost reports our time over theirs, with the quartiles of the rounds.
func (r *report) cost(what string, c comparison, t target) {
	at := func(q float64) float64 { return quantile(c.ratios, q) }
	result := fmt.Sprintf("%s× (%s–%s)", number(at(0.5)), number(at(0.25)), number(at(0.75)))
	r.row(what, duration(c.ours), duration(c.theirs), result, at(0.5), t)
}

// speed reports their time over ours.
func (r *report) speed(what string, c comparison, t target) {
	at := func(q float64) float64 { return 1 / quantile(c.ratios, q) }
	result := fmt.Sprintf("%s× as fast (%s–%s)", number(at(0.5)), number(at(0.75)), number(at(0.25)))
	r.row(what, duration(c.ours), duration(c.theirs), result, at(0.5), t)
}

// amount reports a figure whose target is absolute.
func (r *report) amount(what string, ours, theirs float64, t target) {
	r.row(what, number(ours), number(theirs), number(ours), ours, t)
}

// added reports by how much ours exceeds theirs.
func (r *report) added(what string, ours, theirs float64, t target) {
	r.row(what, number(ours), number(theirs), number(ours-theirs)+" more", ours-theirs, t)
}

// number keeps three significant digits, and no more than three decimals.
func number(x float64) string {
	scale := 1000.0
	for limit := 1.0; math.Abs(x) >= limit && scale > 1; limit *= 10 {
		scale /= 10
	}
	return strconv.FormatFloat(math.Round(x*scale)/scale, 'f', -1, 64)
}

func duration(nanoseconds float64) string {
	x := nanoseconds
	for _, unit := range []string{"ns", "µs", "ms"} {
		if x < 1000 {
			return number(x) + " " + unit
		}
		x /= 1000
	}
	return number(x) + " s"
}
