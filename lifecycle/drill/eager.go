package drill

import (
	"time"

	"github.com/readyfx/readyfx/internal/watch"
)

// eagerWait returns how long fx.New may wait for the declared Eager dependencies. They
// connect side by side, except along an After, and except the Provided ones, which the
// graph builds in turn, perhaps once the others are Up.
func eagerWait(all []*watch.Dependency) time.Duration {
	chains := map[*watch.Dependency]time.Duration{}
	var chain func(*watch.Dependency) time.Duration
	chain = func(dep *watch.Dependency) time.Duration {
		if _, seen := chains[dep]; !seen && dep.State() != watch.Off && !dep.Provided {
			chains[dep] = 0
			var before time.Duration
			for _, earlier := range dep.Before() {
				before = max(before, chain(earlier))
			}
			chains[dep] = before + dep.Timeout
		}
		return chains[dep]
	}
	var longest, provided time.Duration
	for _, dep := range all {
		if !dep.Eager || dep.Handle == nil {
			continue
		}
		longest = max(longest, chain(dep))
		if dep.Provided {
			provided += dep.Timeout
			for _, earlier := range dep.Before() {
				longest = max(longest, chain(earlier))
			}
		}
	}
	return longest + provided
}
