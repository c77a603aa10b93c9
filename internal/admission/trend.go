package admission

import "time"

const (
	// trendWindow is how long answers are gathered before they are compared with earlier ones.
	trendWindow = 100 * time.Millisecond
	// trendLasts is how long a queue counts as growing after it was last seen to.
	trendLasts = 2 * time.Second
	// leastGrowth is how much longer the quickest call must take for a queue to have grown.
	leastGrowth = 25 * time.Millisecond
)

// A trend tells a growing queue before any call is lost to it: there are twice the
// calls, the quickest of them takes twice as long, and no more are answered.
//
// A server that has only got more calls answers more of them, and one that has only
// got slower stops piling them up. In a mix, the quick calls stay quick. The zero
// value is ready. It is not safe for concurrent use.
type trend struct {
	current window
	base    window // It is from before the growth.
	peak    window // It is the last in which the queue had grown.
	peaks   int    // It counts such windows since base.
	doubled bool
}

// A window sums up the calls that were answered in it.
type window struct {
	began    time.Time
	answers  float64
	ahead    float64 // It is the mean number of calls that were running when one began.
	quickest time.Duration
	rate     float64
}

// add takes an answered call, and the answers a second as of now.
func (t *trend) add(now time.Time, ahead int64, took time.Duration, rate float64) {
	w := &t.current
	if age := now.Sub(w.began); age > trendLasts {
		*t = trend{}
	} else if age >= trendWindow {
		t.compare(*w)
		*w = window{}
	}
	if w.answers++; w.answers == 1 {
		w.began, w.quickest = now, took
	}
	w.ahead += (float64(ahead) - w.ahead) / w.answers
	w.quickest, w.rate = min(w.quickest, took), rate
}

func (t *trend) compare(w window) {
	switch {
	case w.rate > 1.25*t.base.rate, w.quickest < t.base.quickest, w.ahead < t.peak.ahead/2:
		t.base, t.peak, t.peaks = w, w, 0
	case w.ahead > t.peak.ahead && w.quickest >= t.peak.quickest+leastGrowth:
		t.peak, t.peaks = w, t.peaks+1
	}
	t.doubled = w.ahead >= 2*t.base.ahead && w.quickest >= 2*t.base.quickest
}

func (t *trend) growing(now time.Time) bool {
	return t.doubled && t.peaks >= 2 && now.Sub(t.peak.began) <= trendLasts
}
