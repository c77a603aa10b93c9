package flags

import (
	"math"
	"sync/atomic"

	"github.com/open-feature/go-sdk/openfeature"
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

// A usage is what the status needs of a flag's latest evaluation. Its fields are
// written only when they change, so that callers do not contend for them.
type usage struct {
	source   atomic.Int32
	flagType atomic.Int32
	// evaluated and answered are stamps of table.clock.
	evaluated, answered atomic.Int64
	// mayFailAlone is set if it fell back for a cause that may be this flag's own, such as a bad rule.
	mayFailAlone atomic.Bool
	// defaultBits holds the call's default if that is a bool or a number, and
	// defaultsDiffer is set once calls have given different ones.
	defaultBits    atomic.Uint64
	defaultsDiffer atomic.Bool
}

func update[T comparable, A interface {
	Load() T
	Store(T)
}](field A, value T) {
	if field.Load() != value {
		field.Store(value)
	}
}

// count records where the answer to q came from. f is nil for a key that the table
// lacked, and cause is nil unless the answer is a fallback.
func count[T any](p *Provider, f *flag, q *request[T], from source, cause *failure) {
	p.answers[from].Add(1)
	if f == nil {
		if f = p.table.find(q.key); f == nil {
			f = p.table.unknown.entry(q.key)
		}
	}
	if f == nil {
		return
	}
	u := &f.usage
	if from != fromStatic {
		// Reading evaluated first keeps two first calls with one default from seeming to differ.
		if later, bits := u.evaluated.Load() != 0, bitsOf(q.defaultValue); u.defaultBits.Load() != bits {
			u.defaultBits.Store(bits)
			if later {
				update(&u.defaultsDiffer, true)
			}
		}
		if from == fromProvider {
			now := p.table.clock.recent()
			update(&u.evaluated, now)
			update(&u.answered, now)
		} else {
			u.evaluated.Store(p.table.clock.now()) // isLive must know whether it came before a check or after.
		}
		update(&u.flagType, int32(q.kind.flagType))
		update(&u.mayFailAlone, cause != nil && (cause.blame == blameUnclear || cause.blame == blameFlag))
	}
	update(&u.source, int32(from))
}

func bitsOf[T any](value T) uint64 {
	switch v := any(value).(type) {
	case bool:
		if v {
			return 1
		}
	case int64:
		return uint64(v)
	case float64:
		return math.Float64bits(v)
	}
	return 0
}

// callersDefault returns the default of the latest call, or nil for a string or an object.
func (u *usage) callersDefault() any {
	switch bits := u.defaultBits.Load(); openfeature.Type(u.flagType.Load()) {
	case openfeature.Boolean:
		return bits == 1
	case openfeature.Int:
		return int64(bits)
	case openfeature.Float:
		return math.Float64frombits(bits)
	}
	return nil
}
