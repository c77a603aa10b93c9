//go:build long

package statuspage

import (
	"fmt"
	"testing"
)

func TestASelectionStays(t *testing.T) {
	t.Parallel()
	for _, selector := range []string{"header", "#reasons li", "#changes samp"} {
		t.Run(selector, func(t *testing.T) {
			t.Parallel()
			s := openShop(t)
			s.events.fail(errRefused)
			s.see("header", "has been down")
			selected := eval[string](s.browser, fmt.Sprintf(`getSelection().selectAllChildren(document.querySelector(%q)), getSelection().toString()`, selector))
			unchanged := fmt.Sprintf(`getSelection().toString() === %q && !getSelection().isCollapsed`, selected)
			s.awaitRefresh()
			s.want(unchanged)

			s.redis.fail(errRefused)
			s.see("#changes", "down redis")
			s.want(unchanged)
			s.await(`document.title.includes("Critical outage") && document.querySelector("header").className === "bad"`)
			if selector == "header" {
				s.see("#paused", "Now: ✕ Critical outage")
			} else {
				s.see("h1", "Critical outage")
			}

			s.want(`getSelection().removeAllRanges(), true`)
			s.awaitRefresh()
			s.see("header", "Critical outage", "redis (critical)", "events (optional)")
			s.want(`document.getElementById("paused").hidden && document.querySelectorAll("#reasons li").length === 2`)
		})
	}
}

func TestTheReadersPlaceStays(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.resize(phone)
	for i := range 30 {
		s.Hold(fmt.Sprint("warming cache ", i))()
	}
	s.see("#changes", "earlier")
	s.want(`document.querySelector("#changes summary").click(), window.row = document.querySelectorAll("#changes tr")[20], row.scrollIntoView(), scrollY > 0`)
	const place = `row.isConnected ? Math.round(row.getBoundingClientRect().top / 4) + " " + row.textContent : "gone"`
	want := eval[string](s.browser, place)
	for _, step := range []struct {
		fault   error
		verdict string
	}{{errRefused, "Critical outage"}, {nil, "Healthy"}} {
		s.redis.fail(step.fault)
		s.see("h1", step.verdict)
		if got := eval[string](s.browser, place); got != want {
			t.Errorf("at %s, the row that was being read is %q, want %q", step.verdict, got, want)
		}
	}
}
