package watch

import (
	"strconv"
	"time"

	"github.com/readyfx/readyfx/breaker"
)

// State is where a dependency stands. Package deps has the diagram.
type State int

// These are the states, from which package deps takes its own. States is their number.
const (
	Connecting State = iota
	Up
	Down
	Off
	Stopped

	States = iota
)

func (s State) String() string {
	if s < 0 || s >= States {
		return "State(" + strconv.Itoa(int(s)) + ")"
	}
	return [States]string{"connecting", "up", "down", "off", "stopped"}[s]
}

// Status is a dependency at one moment.
type Status struct {
	Spec                     *Spec
	State                    State
	Misconfigured            bool
	Breaker                  breaker.State
	Warning                  error
	Err                      error
	Since, LastUp, LastCheck time.Time
}
