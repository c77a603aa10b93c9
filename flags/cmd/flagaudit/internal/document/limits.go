package document

import (
	"bytes"
	"errors"
	"fmt"
)

// These limits keep a run within 2 GiB. Bytes alone would not: two of them can
// make a value that takes hundreds once it is decoded.
const (
	// MaxSize is the size in bytes of the largest input.
	MaxSize = 64 << 20
	// MaxDepth is how deep objects and arrays may be nested.
	MaxDepth = 200

	million        = 1_000_000
	maxValues      = 6 * million
	maxCollections = 2 * million // objects and arrays
	maxWidth       = 1 * million // the members of one, which may each become a flag
	// maxItems is for one YAML or TOML text, whose parsers build a tree of it all.
	maxItems = 1 * million

	exportLess = "export one environment or project"
)

var (
	errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB: %s", MaxSize>>20, exportLess)
	errTooDeep  = fmt.Errorf("it is nested deeper than the limit of %d levels: flatten it", MaxDepth)
	errTooMany  = fmt.Errorf("it is over the limit of %d million values, %d million objects and arrays, or %d million members of one: %s",
		maxValues/million, maxCollections/million, maxWidth/million, exportLess)
	errItems = fmt.Errorf("it is over the limit of about %d million items for YAML and TOML: convert it to JSON, or %s", maxItems/million, exportLess)
)

// IsOverLimit reports whether err refuses a text for its size, so that it may well hold flags.
func IsOverLimit(err error) bool {
	return errors.Is(err, errTooLarge) || errors.Is(err, errTooMany) || errors.Is(err, errItems)
}

// A Budget counts what has been decoded, so that the limits hold for several texts
// together. The zero value is unspent. It is not safe for concurrent use.
type Budget struct {
	size, values, collections int
	width                     int // the sum of each document's widest collection
}

func (b *Budget) overspent() bool {
	return b.values > maxValues || b.collections > maxCollections || b.width > maxWidth
}

// yamlItems bounds the work of the YAML parser before it starts. Every node and
// comment needs one of these marks, and no mark gives more than two nodes.
func yamlItems(text []byte) (items int) {
	for _, mark := range []string{":", ",", "[", "{", "?", "#"} {
		items += bytes.Count(text, []byte(mark))
	}
	for i, c := range text {
		// A dash begins an element before white space or a line break, which need not be ASCII.
		if c == '-' && (i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= 0x80) {
			items++
		}
	}
	return items
}
