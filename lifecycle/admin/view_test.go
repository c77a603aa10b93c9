package admin

import (
	"fmt"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/readyfx/readyfx/internal/status"
)

func TestVerdicts(t *testing.T) {
	now := time.Unix(10_000, 0)
	failed := func(ago time.Duration, mended bool) *status.Failure {
		return &status.Failure{At: now.Add(-ago), Mended: mended}
	}
	for _, c := range []struct {
		dependency         status.Dependency
		optional, critical string
	}{
		{status.Dependency{State: "up", Breaker: "closed"}, "Healthy", "Healthy"},
		{status.Dependency{State: "off", Breaker: "open"}, "Healthy", "Healthy"},
		{status.Dependency{State: "down", Breaker: "closed"}, "Degraded", "Critical outage"},
		{status.Dependency{State: "connecting", Breaker: "closed"}, "Degraded", "Critical outage"},
		{status.Dependency{State: "up", Breaker: "closed", Warning: "read-only"}, "Degraded", "Degraded"},
		{status.Dependency{State: "up", Breaker: "closed", Warning: "calls are failing", CallsFail: true}, "Degraded", "Critical outage"},
		{status.Dependency{State: "up", Breaker: "open", LastFailure: failed(time.Hour, false)}, "Degraded", "Critical outage"},
		{status.Dependency{State: "up", Breaker: "half-open", LastFailure: failed(time.Second, false)}, "Degraded", "Critical outage"},
		{status.Dependency{State: "up", Breaker: "half-open", LastFailure: failed(time.Hour, false)}, "Unconfirmed", "Unconfirmed"},
		{status.Dependency{State: "up", Breaker: "half-open", LastFailure: failed(time.Second, true)}, "Recovered", "Recovered"},
	} {
		for class, want := range map[string]string{"optional": c.optional, "critical": c.critical} {
			c.dependency.Class = class
			s := status.Snapshot{Taken: now, Phase: status.Serving, Ready: true, Live: true, Dependencies: []status.Dependency{c.dependency}}
			page := httptest.NewRecorder()
			if servePage(page, s); !strings.Contains(page.Body.String(), "</span> "+want+"</h1>") {
				t.Errorf("%+v: got %s, want %s (HTTP %d)", c.dependency, viewOf(s).Verdict.Word, want, page.Code)
			}
		}
	}
}

func TestACheckThatHangsShowsBeforeItTimesOut(t *testing.T) {
	now := time.Unix(10_000, 0)
	for usual, want := range map[status.Seconds]bool{0.01: true, 1.5: false} {
		page := httptest.NewRecorder()
		servePage(page, status.Snapshot{Taken: now, Phase: status.Serving, Ready: true, Live: true, Dependencies: []status.Dependency{
			{State: "up", Breaker: "closed", CheckResult: status.CheckPassed, CheckTook: usual, CheckingSince: now.Add(-2 * time.Second)},
		}})
		if got := strings.Contains(page.Body.String(), "has had no answer for 2s"); got != want {
			t.Errorf("if checks usually take %vs, the page mentions this one: %t", usual, got)
		}
	}
}

func TestOnlyFailingChecksKeepANewReplicaFromStarting(t *testing.T) {
	for result, want := range map[status.CheckResult]bool{status.CheckPassed: false, status.CheckTimedOut: true} {
		rows := dependencyRowsOf(status.Snapshot{Dependencies: []status.Dependency{{Class: "critical", State: "up", Breaker: "open", CheckResult: result}}})
		if remedy := rows[0].Remedy(); strings.Contains(remedy, "cannot start") != want {
			t.Errorf("when the last check has %s, the remedy is %q", result, remedy)
		}
	}
}

func TestAWarningIsNotMadeToLookHarmless(t *testing.T) {
	for result, keepReplicas := range map[status.CheckResult]bool{status.CheckPassed: false, status.CheckFailed: true} {
		// A server that refuses each write counts as one that works, so that reads go on.
		page := httptest.NewRecorder()
		servePage(page, status.Snapshot{Phase: status.Serving, Ready: true, Live: true, Dependencies: []status.Dependency{{
			Class: "critical", State: "up", Breaker: "closed", Warning: "it refuses writes", CheckResult: result, RecentCalls: status.Calls{Success: 96},
		}}})
		for text, want := range map[string]bool{"96 succeeded": false, "96 answered": true, "At risk": false, "Do not restart replicas": keepReplicas} {
			if strings.Contains(page.Body.String(), text) != want {
				t.Errorf("when the last check has %s, the page should have %q: %t", result, text, want)
			}
		}
	}
}

func TestFlagsOnFallbacksAreMarkedUnlessTheProviderIsOff(t *testing.T) {
	flags := []status.Flag{{Source: "provider"}, {Source: "static"}, {Source: "last"}, {Source: "pin"}, {Source: "default"}}
	for state, want := range map[string][]string{"up": {"last", "pin", "default"}, "off": nil} {
		page := httptest.NewRecorder()
		servePage(page, status.Snapshot{Dependencies: []status.Dependency{{Name: "flags", State: state}}, Flags: &status.Flags{Evaluated: flags}})
		var got []string
		for _, marked := range regexp.MustCompile(`fallback</span> to (\w+)`).FindAllStringSubmatch(page.Body.String(), -1) {
			got = append(got, marked[1])
		}
		if !slices.Equal(got, want) {
			t.Errorf("with the provider %s, %q are marked, want %q", state, got, want)
		}
	}
}

func TestTheBannerNamesAFlagThatFailsAlone(t *testing.T) {
	for state, want := range map[string]bool{"up": true, "down": false, "off": false} {
		page := httptest.NewRecorder()
		servePage(page, status.Snapshot{
			Phase: status.Serving, Dependencies: []status.Dependency{{Name: "flags", State: state, Breaker: "closed"}},
			Flags: &status.Flags{Evaluated: []status.Flag{{Key: "limit", Source: "pin"}}},
		})
		if got := strings.Contains(page.Body.String(), "Flag limit fell back"); got != want {
			t.Errorf("with the flag service %s, the banner names the flag: %t", state, got)
		}
	}
}

func TestHistorySaysHowLongEachTroubleLasted(t *testing.T) {
	var s status.Snapshot
	for i, change := range []string{
		"dependency up", "warning raised", "dependency down", "breaker open", "dependency down",
		"dependency up", "breaker closed", "warning raised", "warning cleared",
	} {
		kind, to, _ := strings.Cut(change, " ")
		s.Changes = append(s.Changes, status.Change{At: time.Unix(int64(i*i), 0), Kind: status.ChangeKind(kind), Name: "db", To: to})
	}
	var got []string
	for _, row := range historyOf(s) {
		if row.Ends != "" {
			got = append(got, fmt.Sprint(row.Subject(), " ", row.Ends))
		}
	}
	if want := []string{"warning was in trouble for 15s", "circuit was open for 27s", "dependency was down for 21s, after 3s with a warning"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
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
		61 * time.Second: "1m\u00a01s", 150 * time.Minute: "2h\u00a030m", 50 * time.Hour: "2d\u00a02h",
	} {
		if got := brief(d); got != want {
			t.Errorf("brief(%v) = %q, want %q", d, got, want)
		}
	}
}
