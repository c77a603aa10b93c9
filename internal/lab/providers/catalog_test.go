//go:build long

package providers

import (
	"context"
	"fmt"
	"sync"
)

const (
	staticFlag   = "banner"       // the same for every user, so it is cached
	targetedFlag = "tier"         // decided by a rule, so it is not
	killedFlag   = "new-checkout" // pinned on, and disabled since

	staleDefault = "stale"
	pinned       = "pinned"
)

var pins = []byte(`{"version": 1, "flags": {
	"banner": {"value": "pinned"}, "tier": {"value": "pinned"}, "new-checkout": {"value": true}}}`)

// A catalog is what the flag service holds. Both string flags have its value.
type catalog struct {
	mu      sync.Mutex
	value   string
	changed chan struct{} // closed and replaced at each change
}

func newCatalog(value string) *catalog {
	return &catalog{value: value, changed: make(chan struct{})}
}

func (c *catalog) set(value string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.changed)
	c.value, c.changed = value, make(chan struct{})
}

func (c *catalog) get() (value string, changed <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.value, c.changed
}

// follow calls send with the value, now and after each change.
func (c *catalog) follow(ctx context.Context, send func(value string) error) error {
	for {
		value, changed := c.get()
		if err := send(value); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// reasons has the reason that each flag's answer comes with.
var reasons = map[string]string{staticFlag: "STATIC", targetedFlag: "TARGETING_MATCH", killedFlag: "DISABLED"}

// definitions returns the same flags in flagd's own format.
func definitions(value string) string {
	return fmt.Sprintf(`{"flags": {
		"banner": {"state": "ENABLED", "variants": {"live": %[1]q}, "defaultVariant": "live"},
		"tier": {"state": "ENABLED", "variants": {"live": %[1]q, "other": "other"}, "defaultVariant": "other",
			"targeting": {"if": [{"==": [{"var": "targetingKey"}, "ada"]}, "live", "other"]}},
		"new-checkout": {"state": "DISABLED", "variants": {"on": true, "off": false}, "defaultVariant": "on"}}}`, value)
}
