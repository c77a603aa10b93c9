package flags

import "slices"

// A state is where an instance stands in its life. It only moves forwards.
type state int32

const (
	// stateConstructing means that Config.Provider has not returned a provider yet.
	stateConstructing state = iota
	// stateInitializing means that Init has not returned.
	stateInitializing
	// stateStartFailed means that the constructor or Init has failed for good.
	stateStartFailed
	// stateAwaitingReady means that Init has failed, but the provider may yet send READY.
	stateAwaitingReady
	// stateStarted means that the start has succeeded, and no check has confirmed it yet.
	stateStarted
	// stateReady is the only state in which callers' evaluations go to the provider.
	// It lasts through STALE, ERROR and failed probes, because the provider's cache
	// is fresher than a pin.
	stateReady
	// stateFatal means that the provider has reported FATAL.
	stateFatal
	// stateRetired means that the instance has been given up, and will be shut down.
	stateRetired
)

// moves lists the states that may follow each state.
var moves = map[state][]state{
	stateConstructing:  {stateInitializing, stateStartFailed, stateRetired},
	stateInitializing:  {stateStarted, stateAwaitingReady, stateStartFailed, stateRetired},
	stateStartFailed:   {stateFatal, stateRetired},
	stateAwaitingReady: {stateReady, stateFatal, stateRetired},
	stateStarted:       {stateReady, stateFatal, stateRetired},
	stateReady:         {stateFatal, stateRetired},
	stateFatal:         {stateRetired},
}

// state takes no lock, because every evaluation calls it.
func (inst *instance) state() state { return state(inst.currentState.Load()) }

// move changes the state and reports true if moves allows that from the current one.
func (inst *instance) move(to state) bool {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	return inst.moveLocked(to)
}

// moveLocked makes every change of state. The caller holds inst.mu.
func (inst *instance) moveLocked(to state) bool {
	if !slices.Contains(moves[inst.state()], to) {
		return false
	}
	if to == stateReady {
		inst.startErr = nil // A READY event makes up for a failed Init.
	}
	inst.currentState.Store(int32(to))
	return true
}

// finishStart records the result of the constructor and Init.
func (inst *instance) finishStart(result state, err error) {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	inst.startErr = err
	close(inst.started)
	inst.moveLocked(result)
	if inst.fatalErr != nil {
		inst.moveLocked(stateFatal)
	}
}

// noteFatal records that the provider has reported FATAL. If Init is still
// running, the move is refused, and finishStart makes it later.
func (inst *instance) noteFatal(cause *failure) {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	inst.fatalErr = cause
	inst.moveLocked(stateFatal)
}

// retire gives the instance up. It ends the instance's context, which leads to Shutdown.
func (inst *instance) retire() {
	inst.move(stateRetired)
	inst.cancel()
}
