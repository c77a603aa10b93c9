package admin

import (
	"net/http/httptest"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/readyfx/readyfx/internal/status"
)

func TestVerdicts(t *testing.T) {
	for _, c := range []struct{ state, breaker, want string }{
		{"up", "closed", "Healthy"}, {"off", "closed", "Healthy"}, {"off", "open", "Healthy"},
		{"down", "closed", "Degraded"}, {"connecting", "closed", "Degraded"}, {"up", "open", "Degraded"}, {"up", "half-open", "Degraded"},
	} {
		s := status.Snapshot{Phase: status.Serving, Ready: true, Live: true, Dependencies: []status.Dependency{{State: c.state, Breaker: c.breaker}}}
		if got := viewOf(s).Verdict.Word; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestFlagsOnFallbacksAreMarkedUnlessTheProviderIsOff(t *testing.T) {
	pins := []status.Pin{{Source: "provider"}, {Source: "static"}, {}, {Source: "last"}, {Source: "pin"}, {Source: "default"}}
	for state, want := range map[string][]string{"up": {"last", "pin", "default"}, "off": nil} {
		page := httptest.NewRecorder()
		servePage(page, status.Snapshot{Dependencies: []status.Dependency{{Name: "flags", State: state}}, Flags: &status.Flags{Pins: pins}})
		var got []string
		for _, marked := range regexp.MustCompile(`fallback</span> to (\w+)`).FindAllStringSubmatch(page.Body.String(), -1) {
			got = append(got, marked[1])
		}
		if !slices.Equal(got, want) {
			t.Errorf("with the provider %s, %q are marked, want %q", state, got, want)
		}
	}
}

func TestALateOptionalDependencyDoesNotSqueezeTheTimeline(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(1000+seconds, 0) }
	var got []string
	for _, b := range timelineOf(status.Snapshot{Started: at(0), FirstReady: at(4), Taken: at(9000), Start: []status.Step{
		{Began: at(0), Ended: at(1)}, {Kind: status.Optional, Began: at(0)}, {Began: at(1), Ended: at(4)},
		{Began: at(4), Ended: at(4)}, {Kind: status.Optional, Began: at(3600), Ended: at(3601)},
	}}).Bars.Open {
		got = append(got, b.X+"+"+b.Width)
	}
	if want := []string{"0.00%+20.00%", "20.00%+60.00%", "80.00%+0.60%", "0.00%+100.00%", "99.40%+0.60%"}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestBrief(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "<1ms", 999_999 * time.Microsecond: "999ms", 1250 * time.Millisecond: "1.2s", 59_900 * time.Millisecond: "59s",
		61 * time.Second: "1m 1s", 150 * time.Minute: "2h 30m", 50 * time.Hour: "2d 2h",
	} {
		if got := brief(d); got != want {
			t.Errorf("brief(%v) = %q, want %q", d, got, want)
		}
	}
}
