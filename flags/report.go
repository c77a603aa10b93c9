package flags

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/readyfx/readyfx/flags/internal/flagvalue"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/status"
)

// A source is where an answer came from.
type source int32

const (
	fromNowhere source = iota // There has been no answer yet.
	fromStatic
	fromProvider
	fromLast
	fromPin
	fromDefault
	sourceCount
)

var sourceNames = [sourceCount]string{"", "static", "provider", "last", "pin", "default"}

type answerCounts [sourceCount]atomic.Uint64

// count records where an answer for f came from. f may be nil.
func (p *Provider) count(f *flag, from source) {
	p.answers[from].Add(1)
	if f != nil && source(f.source.Load()) != from {
		f.source.Store(int32(from))
	}
}

func (p *Provider) report(s *status.Snapshot) {
	s.Flags = &status.Flags{Answers: map[string]uint64{}, Pins: make([]status.Pin, 0, len(p.table.pinned))}
	for from := fromStatic; from < sourceCount; from++ {
		s.Flags.Answers[sourceNames[from]] = p.answers[from].Load()
	}
	for key, f := range p.table.pinned {
		pin := status.Pin{Key: key, Value: f.shownPin(), Static: f.pin.Static, Reason: f.pin.Reason, Source: sourceNames[f.source.Load()]}
		for i := range f.drift {
			if drift := f.drift[i].Load(); drift != nil && drift.differs {
				pin.Drifts = true
				if live := loggable(drift.live.value); live != notShown {
					pin.Live = fmt.Sprint(live)
				}
			}
		}
		s.Flags.Pins = append(s.Flags.Pins, pin)
	}
	slices.SortFunc(s.Flags.Pins, func(a, b status.Pin) int { return cmp.Compare(a.Key, b.Key) })
}

// maxShownPin is how many characters of a pin the status shows.
const maxShownPin = 200

func show(pin flagvalue.Value) string {
	text := []rune(redact.Text(flagvalue.Text(pin)))
	if len(text) > maxShownPin {
		return string(text[:maxShownPin]) + "…"
	}
	return string(text)
}
