package flags

import (
	"encoding/json"
	"hash/maphash"
	"math/rand/v2"
	"sync"

	"github.com/open-feature/go-sdk/openfeature"
)

// A contextLog holds at least the newest contextShards × shardGeneration pairs of a
// flag and a context, and at most twice as many, which take under 20 MiB.
const (
	contextShards   = 64
	shardGeneration = 3500
)

// A contextLog says which answer each context last had for each flag. It keeps hashes,
// and so no personal data. The zero value is ready, and it is safe for concurrent use.
type contextLog [contextShards]struct {
	mu             sync.Mutex
	newer, earlier map[uint64]entry
}

// An entry is zero if there is none.
type entry struct {
	asked  uint64
	answer uint64 // It is the id of a lastAnswer.
}

func (l *contextLog) find(hash uint64) entry {
	shard := &l[hash%contextShards]
	shard.mu.Lock()
	defer shard.mu.Unlock()
	if found, ok := shard.newer[hash]; ok {
		return found
	}
	return shard.earlier[hash]
}

func (l *contextLog) put(hash uint64, e entry) {
	shard := &l[hash%contextShards]
	shard.mu.Lock()
	defer shard.mu.Unlock()
	if shard.newer == nil || len(shard.newer) == shardGeneration {
		shard.newer, shard.earlier = map[uint64]entry{}, shard.newer
	}
	shard.newer[hash] = e
}

var hashSeed = maphash.MakeSeed()

// hashContext does not depend on the order of the attributes.
func hashContext(attributes openfeature.FlattenedContext) (sum uint64) {
	for name, value := range attributes {
		sum += maphash.Comparable(hashSeed, [2]uint64{maphash.String(hashSeed, name), hashAttribute(value)})
	}
	return sum
}

func hashAttribute(value any) uint64 {
	switch value := value.(type) {
	case string:
		return maphash.String(hashSeed, value)
	case bool, int, int64, float64:
		return maphash.Comparable(hashSeed, value)
	}
	// The content counts, and not an address, which another user's value may get later.
	text, err := json.Marshal(value)
	if err != nil {
		return rand.Uint64() // Such a context is never taken for another.
	}
	return ^maphash.Bytes(hashSeed, text)
}
