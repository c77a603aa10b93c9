package audit

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

const (
	neighbours        = 16  // compared on each side, in each order
	maxSpellingLength = 256 // bytes; the distance costs the square of it
	shortSpelling     = 4   // up to here one edit is near
	longSpelling      = 12  // above it three are
)

// A speller finds the flag that a missing key was meant to be. Comparing every
// pair would be quadratic. But a typo leaves a key's start or its end intact, so
// the flag is close by when the keys are sorted forwards or backwards.
type speller struct {
	flags               exports.Flags
	forwards, backwards []spelling // built on first use
}

type spelling struct{ folded, key string }

func newSpeller(flags exports.Flags) *speller { return &speller{flags: flags} }

func (s *speller) nearest(key string) (near string, ok bool) {
	if len(key) > maxSpellingLength {
		return "", false
	}
	if s.forwards == nil {
		s.index()
	}
	folded := fold(key)
	best := 2
	if len(folded) <= shortSpelling {
		best = min(1, len(folded)/2)
	} else if len(folded) > longSpelling {
		best = 3
	}
	search := func(sorted []spelling, folded string) {
		at, _ := slices.BinarySearchFunc(sorted, spelling{folded: folded}, compareSpellings)
		for _, other := range sorted[max(0, at-neighbours):min(len(sorted), at+neighbours)] {
			distance := levenshtein.ComputeDistance(folded, other.folded)
			if distance < best || distance == best && (!ok || other.key < near) {
				near, best, ok = other.key, distance, true
			}
		}
	}
	search(s.forwards, folded)
	search(s.backwards, reverse(folded))
	return near, ok
}

func (s *speller) index() {
	s.forwards, s.backwards = make([]spelling, 0, len(s.flags)), make([]spelling, 0, len(s.flags))
	for key := range s.flags {
		if len(key) <= maxSpellingLength {
			folded := fold(key)
			s.forwards = append(s.forwards, spelling{folded, key})
			s.backwards = append(s.backwards, spelling{reverse(folded), key})
		}
	}
	slices.SortFunc(s.forwards, compareSpellings)
	slices.SortFunc(s.backwards, compareSpellings)
}

func compareSpellings(a, b spelling) int {
	if order := strings.Compare(a.folded, b.folded); order != 0 {
		return order
	}
	return cmp.Compare(a.key, b.key)
}

// fold makes newCheckout, new_checkout and NEW-CHECKOUT one spelling.
func fold(key string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("-_. ", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, key)
}

func reverse(text string) string {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}
