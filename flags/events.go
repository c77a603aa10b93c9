package flags

import "github.com/open-feature/go-sdk/openfeature"

// readEvents handles the provider's events until stop or their channel is closed.
func (inst *instance) readEvents(events <-chan openfeature.Event, stop <-chan struct{}, changes *changeFeed) {
	for {
		select {
		case <-stop:
			return
		case event, open := <-events:
			if !open {
				return
			}
			inst.noteEvent(event, changes)
		}
	}
}

func (inst *instance) noteEvent(event openfeature.Event, changes *changeFeed) {
	switch event.EventType {
	case openfeature.ProviderReady:
		inst.noteRecovery()
	case openfeature.ProviderConfigChange:
		inst.noteRecovery() // Only a provider that reaches its source learns of a change.
		if inst.state() == stateReady {
			changes.publish(event)
		}
	case openfeature.ProviderStale:
		inst.noteBadEvent(openfeature.StaleState, event)
	case openfeature.ProviderError:
		if event.ErrorCode == openfeature.ProviderFatalCode {
			inst.noteFatal(eventFailure(openfeature.FatalState, event))
		} else {
			inst.noteBadEvent(openfeature.ErrorState, event)
		}
	}
}

func eventFailure(reported openfeature.State, event openfeature.Event) *failure {
	if event.Message == "" {
		return generalFailure(blameProvider, "the flag provider reports %s", reported)
	}
	return generalFailure(blameProvider, "the flag provider reports %s: %s", reported, event.Message)
}

func (inst *instance) noteBadEvent(reported openfeature.State, event openfeature.Event) {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	inst.lastBadEvent = eventFailure(reported, event)
	if reported == openfeature.StaleState {
		inst.reconnecting = true
	}
}

func (inst *instance) noteRecovery() {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	inst.lastBadEvent, inst.reconnecting = nil, false
	inst.probeWanted.Store(true) // A restarted flagd is ready before it has any flags.
	select {
	case inst.sentReady <- struct{}{}:
	default:
	}
}
