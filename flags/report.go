package flags

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/readyfx/readyfx/flags/internal/flagvalue"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/status"
)

func (p *Provider) report(s *status.Snapshot) {
	s.Flags = &status.Flags{Answers: map[string]uint64{}, Pins: make([]status.Pin, 0, len(p.table.pinned))}
	for from := fromStatic; from < sourceCount; from++ {
		s.Flags.Answers[sourceNames[from]] = p.answers[from].Load()
	}
	for key, f := range p.table.pinned {
		pin := status.Pin{Key: key, Value: f.shownPin(), Static: f.pin.Static, Reason: f.pin.Reason, Source: sourceNames[f.usage.source.Load()]}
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
	s.Flags.Evaluated, s.Flags.Unlisted = p.evaluated()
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
