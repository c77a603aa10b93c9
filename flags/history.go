package flags

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
)

const (
	// An answer serves contexts that have not been seen once the last agreeingAnswers
	// have agreed on it, from agreeingContexts.
	agreeingAnswers  = 100
	agreeingContexts = 20
	// A history keeps maxAnswers different answers, and looks for a repeat among the
	// newest searchedAnswers.
	maxAnswers      = 1024
	searchedAnswers = 32
	// confirmEvery paces the confirmations for a flag that is known to have exceptions.
	confirmEvery = time.Second
)

// A lastAnswer is what the provider has said. It is immutable.
type lastAnswer struct {
	id      uint64
	verdict verdict
	// value has the Go type of its history.
	value   any
	reason  openfeature.Reason
	variant string
	// callersDefault is set if each caller gets its own default, as from a disabled flag.
	callersDefault bool
}

func valueOf[T any](last *lastAnswer) T {
	value, _ := last.value.(T) // The assertion fails for a nil object.
	return value
}

// claimsEverybody reports whether the provider says that the answer depends on no context.
// Flagsmith says so of one identity's too, so the claim has to be confirmed.
func (a *lastAnswer) claimsEverybody() bool {
	return a.verdict == missing || a.reason == openfeature.StaticReason || a.reason == openfeature.DisabledReason
}

// covers reports whether a, served in the place of other, would have given the same value.
func (a *lastAnswer) covers(other *lastAnswer) bool {
	if a == other || a.callersDefault {
		return a == other || other.callersDefault
	}
	return equalObjects(a.value, other.value)
}

// A history holds the answers for one flag and type. Questions are numbered as they
// are asked, so that a slow answer never replaces that to a later one. It is safe for
// concurrent use.
type history struct {
	// salt sets its contexts apart from those of other histories in the log.
	salt     uint64
	contexts *contextLog

	mu sync.Mutex
	// answers is a ring. The first answer has the id 0.
	answers []*lastAnswer
	nextID  uint64
	// latest is the entry of the context that asked last, which the log gets only when another
	// asks. A flag that is read without a context, or many times for one request, so spares it.
	latest        entry
	latestContext uint64
	common        commonAnswer
	run           run
	// exceptionAt is when a context was last seen to get another answer than one that is
	// still claimed for everybody. From then on, no such claim overrides a context's own.
	exceptionAt time.Time
}

// A commonAnswer is one that a question without a context gets too.
type commonAnswer struct {
	answer *lastAnswer // It is nil if there is none.
	// since and until number the first and the last question that it is known for.
	since, until uint64
	// given is set once a caller has had it. Until then it serves nobody.
	given bool
}

// A run is the latest answers that agree.
type run struct {
	answer   *lastAnswer
	since    uint64
	length   int
	contexts []uint64
}

func newHistory(contexts *contextLog) *history {
	return &history{salt: rand.Uint64(), contexts: contexts}
}

// intern returns the history's copy of an answer. One that repeats allocates nothing.
// The caller holds h.mu.
func intern[T any](h *history, q *request[T], answer *openfeature.GenericResolutionDetail[T], v verdict) *lastAnswer {
	value, reason, variant := answer.Value, answer.Reason, answer.Variant
	if v != served {
		value, reason, variant = q.defaultValue, openfeature.DefaultReason, ""
	}
	// flagd says DEFAULT, with no variant, of a flag that leaves its value to the code.
	mayFollowDefault := reason == openfeature.DisabledReason || reason == openfeature.DefaultReason && variant == ""
	callersDefault := v != served || mayFollowDefault && q.kind.equal(value, q.defaultValue)
	for age := range uint64(min(len(h.answers), searchedAnswers)) {
		a := h.answers[(h.nextID-1-age)%maxAnswers]
		// A value that has been given in spite of another default is an off variation, also
		// for the callers whose default it happens to be.
		if a.verdict == v && a.reason == reason && a.variant == variant && (callersDefault || !a.callersDefault) && q.kind.equal(valueOf[T](a), value) {
			return a
		}
	}
	a := &lastAnswer{h.nextID, v, q.kind.clone(value), reason, variant, callersDefault}
	if h.nextID++; len(h.answers) < maxAnswers {
		h.answers = append(h.answers, a)
	}
	h.answers[a.id%maxAnswers] = a
	return a
}

// note records a caller's answer, and reports whether a claim to hold for everybody, which
// it makes or contradicts, needs to be confirmed. One that is not certain may be an outage
// in disguise, and changes nothing for everybody. The caller holds h.mu.
func (h *history) note(got *lastAnswer, q question, certain bool) (confirm bool) {
	previous := h.put(q.context, entry{q.asked, got.id})
	if got.verdict == rejected { // It says nothing about the other contexts.
		return false
	}
	h.run.add(got, q)
	switch c := &h.common; {
	case c.holds(got):
		c.given, c.until = true, max(c.until, q.asked)
	case !certain, q.asked < c.until, got.reason == openfeature.CachedReason:
	case !got.claimsEverybody():
		// Either the flag has changed, or it is Flagsmith's: DISABLED, but on for a segment.
		contradicts := c.answer != nil && !c.answer.covers(got) && !q.anonymous
		*c = commonAnswer{until: q.asked}
		if h.exceptionAt.IsZero() {
			return contradicts
		}
		if contradicts {
			h.exceptionAt = time.Now()
		}
	case q.anonymous:
		*c = commonAnswer{answer: got, since: q.asked, until: q.asked, given: true}
	case h.exceptionAt.IsZero():
		return true
	default:
		known := previous.asked >= c.since && previous.answer == got.id
		return !known && time.Since(h.exceptionAt) >= confirmEvery
	}
	return false
}

// find returns a context's entry. The caller holds h.mu.
func (h *history) find(context uint64) entry {
	if h.latest.asked > 0 && h.latestContext == context {
		return h.latest
	}
	return h.contexts.find(context ^ h.salt)
}

// put stores e unless a later question has been answered, and returns what was there.
// The caller holds h.mu.
func (h *history) put(context uint64, e entry) (previous entry) {
	previous = h.find(context)
	if e.asked > previous.asked {
		if h.latest.asked > 0 && h.latestContext != context {
			h.contexts.put(h.latestContext^h.salt, h.latest)
		}
		h.latest, h.latestContext = e, context
	}
	return previous
}

func (c *commonAnswer) holds(got *lastAnswer) bool {
	return c.answer != nil && (got.reason == c.answer.reason || got.reason == openfeature.CachedReason) &&
		got.verdict == c.answer.verdict && c.answer.covers(got)
}

// noteAnonymous records the answer to a question without a context. The caller holds h.mu.
func (h *history) noteAnonymous(got *lastAnswer, asked uint64) {
	switch c := &h.common; {
	case asked < c.until, got.reason == openfeature.CachedReason, got.verdict == rejected:
	case c.holds(got):
		c.until = asked
	case got.claimsEverybody():
		*c = commonAnswer{answer: got, since: asked, until: asked}
	default:
		*c = commonAnswer{until: asked}
	}
}

// settleClaim follows the question without a context that note has asked for. Its
// answer is nil if there was none.
func (h *history) settleClaim(claim, anonymous *lastAnswer, asked uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch c := &h.common; {
	case !claim.claimsEverybody():
		if anonymous != nil && anonymous.claimsEverybody() && !anonymous.covers(claim) {
			h.exceptionAt = time.Now()
		}
	case asked < c.until:
	case anonymous == nil:
		*c = commonAnswer{until: asked}
	case anonymous.verdict == rejected, anonymous.reason == openfeature.CachedReason && claim.covers(anonymous):
		// The provider's word is all that there is, or it has cached the claim for everybody.
		*c = commonAnswer{answer: claim, since: asked, until: asked, given: true}
	default:
		if h.noteAnonymous(anonymous, asked); c.holds(claim) {
			c.given = true
		} else {
			h.exceptionAt = time.Now()
		}
	}
}

func (r *run) add(got *lastAnswer, q question) {
	if r.answer == nil || !r.answer.covers(got) {
		if q.asked < r.since {
			return
		}
		*r = run{answer: got, since: q.asked, contexts: r.contexts[:0]}
	}
	r.length++
	if len(r.contexts) < agreeingContexts && !slices.Contains(r.contexts, q.context) {
		r.contexts = append(r.contexts, q.context)
	}
}

// general returns the answer for a context that has not been seen, or nil. The caller holds h.mu.
func (h *history) general() *lastAnswer {
	switch {
	case h.common.given:
		return h.common.answer
	case h.run.length >= agreeingAnswers && len(h.run.contexts) >= agreeingContexts:
		return h.run.answer
	}
	return nil
}

// newest returns the answer that stands for the flag, or nil, and whether it belongs
// to no user in particular. h may be nil.
func (h *history) newest() (_ *lastAnswer, forEverybody bool) {
	if h == nil {
		return nil, false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	// A rejection replaces no other context's answer, but it is what the latest caller got.
	if latest := h.answerOf(h.latest); latest != nil && latest.verdict == rejected {
		return latest, false
	}
	if general := h.general(); general != nil {
		return general, h.exceptionAt.IsZero()
	}
	return h.run.answer, slices.Contains(h.run.contexts, hashContext(nil))
}

// recall returns the last answer for a context, or nil. h may be nil.
func (h *history) recall(context uint64) *lastAnswer {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	own := h.find(context)
	superseded := h.common.given && own.asked < h.common.since && h.exceptionAt.IsZero()
	if a := h.answerOf(own); a != nil && (!superseded || a.verdict == rejected) {
		return a
	}
	return h.general()
}

// answerOf returns nil for no entry, and for one whose answer is forgotten. The caller holds h.mu.
func (h *history) answerOf(e entry) *lastAnswer {
	if e.asked == 0 || e.answer >= h.nextID { // The second is a hash that two histories share.
		return nil
	}
	if a := h.answers[e.answer%maxAnswers]; a.id == e.answer {
		return a
	}
	return nil
}
