package conformance

import (
	"sync/atomic"
	"time"
)

const (
	// busyLag is how late, on average, timers fire in a process that gets less of the processor than it needs.
	busyLag = 30 * time.Millisecond
	// stallLag is how late a timer must fire for a try's verdict to be in doubt.
	stallLag = time.Second
	// alwaysRunning is how many scenarios may run however busy the machine is.
	alwaysRunning = 4
)

var (
	// starting bounds how many scenarios start their twins at once, since hundreds of logins together would time out.
	starting = make(chan struct{}, 3)
	// running counts the clean faults, and the scenarios whose twins have started.
	running atomic.Int32
)

// lagOf sleeps for d, and returns by how much it overslept.
func lagOf(d time.Duration) time.Duration {
	began := time.Now()
	time.Sleep(d)
	return time.Since(began) - d
}

// awaitCapacity holds a scenario back while the process cannot keep up with those that are running.
// Otherwise late calls would time out and reconnect, which takes still more of the processor. With
// time to spare, it returns at once.
func awaitCapacity() {
	if running.Load() < alwaysRunning || lagOf(time.Millisecond)+lagOf(time.Millisecond) < busyLag/3 {
		return
	}
	for running.Load() >= alwaysRunning {
		const samples = 20
		var total time.Duration
		for range samples {
			total += lagOf(25 * time.Millisecond)
		}
		if total/samples < busyLag {
			return
		}
	}
}
