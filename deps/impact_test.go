package deps_test

import (
	"testing"
	"time"

	"github.com/readyfx/readyfx/deps"
)

func TestImpactIsInTheStatus(t *testing.T) {
	bubble(t, "as given, and empty without one", func(t *testing.T) {
		a := started(t,
			deps.Critical("db", time.Second, new(fake).building(), deps.Named(), deps.Impact("Orders fail.")),
			deps.Optional("cache", new(fake).building(), deps.Named()))
		equal(t, "impact", a.status("db").Impact, "Orders fail.")
		equal(t, "impact", a.status("cache").Impact, "")
	})
}
