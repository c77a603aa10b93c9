package flags

import (
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
)

const (
	// maxUnknown is more unknown keys than a program spells out.
	maxUnknown = 100
	// A key that is longer, or has more digits, may hold an ID.
	maxKeyLength = 64
	maxKeyDigits = 2
)

// unknownKeys holds the keys that have been evaluated, but that neither the pins nor
// the flag service have given a value for. Only the status reads them. Nothing says
// that such a key was not made from a user's input, so it keeps only those that look
// spelled out, and none once there are too many. It is safe for concurrent use.
type unknownKeys struct {
	flags sync.Map // It holds a *flag for each key.
	added atomic.Int32
	// leftOut is set once a key has not been kept.
	leftOut atomic.Bool
}

// entry returns nil for a key that is not kept.
func (u *unknownKeys) entry(key string) *flag {
	if f, ok := u.flags.Load(key); ok {
		return f.(*flag)
	}
	if u.tooMany() || !looksSpelledOut(key) {
		update(&u.leftOut, true)
		return nil
	}
	f := &flag{key: strings.Clone(key)}
	kept, loaded := u.flags.LoadOrStore(f.key, f)
	if !loaded {
		u.added.Add(1)
	}
	return kept.(*flag)
}

func (u *unknownKeys) tooMany() bool { return u.added.Load() > maxUnknown }

// looksSpelledOut accepts words, also with a version as in "checkout-v2".
func looksSpelledOut(key string) bool {
	digits, afterWord := 0, false
	for _, r := range key {
		switch {
		case unicode.IsLetter(r):
			afterWord = true
		case unicode.IsDigit(r) && afterWord:
			digits++
		case r == '-' || r == '_' || r == '.':
			afterWord = false
		default:
			return false
		}
	}
	return len(key) <= maxKeyLength && digits <= maxKeyDigits
}
