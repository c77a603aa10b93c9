package admin

// A mark shows a state as a sign and a word, so that colour is never needed.
type mark struct {
	Tone tone
	Word string
}

// tone is how urgent a state is, the most urgent first.
type tone int

const (
	bad tone = iota
	warn
	waiting
	idle
	good
)

// String is the tone's CSS class.
func (t tone) String() string { return [...]string{"bad", "warn", "waiting", "idle", "good"}[t] }

func (t tone) Sign() string { return [...]string{"✕", "▲", "◔", "–", "✓"}[t] }

// markOf returns the mark for a state, as /status or the page names it.
func markOf(word string) mark {
	switch word {
	case "down", "failed", "stalled", "fails":
		return mark{bad, word}
	case "open", "half-open", "warning", "raised", "drift", "fallback":
		return mark{warn, word}
	case "connecting", "held", "draining":
		return mark{waiting, word}
	case "up", "closed", "serving", "released", "cleared", "beating", "on time", "passes":
		return mark{good, word}
	}
	return mark{idle, word}
}
