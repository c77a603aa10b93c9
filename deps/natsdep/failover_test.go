package natsdep

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAConnectionIsHalfOpenOnlyOnceNothingElseExplainsItsSilence(t *testing.T) {
	for name, c := range map[string]struct {
		outage  time.Duration
		backlog uint64
		want    time.Duration // It counts from the first new connection that works.
	}{
		"failover":      {outage: 3 * time.Second, want: 3 * time.Second},
		"after a stall": {outage: 16 * time.Second, want: 16 * time.Second},
		"after an hour": {outage: time.Hour, want: 2 * time.Minute},
		"after a burst": {outage: 3 * time.Second, backlog: 1 << 20, want: 35 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := silence{since: time.Now(), backlog: c.backlog}
				time.Sleep(c.outage)
				if s.isHalfOpen() || s.mayBeSending() {
					t.Fatal("it was judged before a new connection had worked")
				}
				s.noteProbe(true)
				if got, want := s.mayBeSending(), c.backlog > 0; got != want {
					t.Errorf("mayBeSending is %v, want %v", got, want)
				}
				time.Sleep(c.want - time.Millisecond)
				s.noteProbe(true)
				if s.isHalfOpen() {
					t.Fatal("it is half-open too early")
				}
				time.Sleep(time.Millisecond)
				if !s.isHalfOpen() {
					t.Fatal("it is not half-open")
				}

				heard, refused := s, s
				heard.hear(1)
				refused.noteProbe(false)
				if heard.isHalfOpen() || refused.isHalfOpen() {
					t.Error("it stays half-open after a byte from the server, or a new connection that fails too")
				}
			})
		})
	}
}

func TestDiscoveredServersTakeTheGivenCredentials(t *testing.T) {
	got := withDiscovered([]string{"app:secret@a.invalid:4222"}, []string{"nats://b.invalid:4222"})
	if want := []string{"app:secret@a.invalid:4222", "nats://app:secret@b.invalid:4222"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
