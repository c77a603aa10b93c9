package flags

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/deps"
)

func TestOnlyAnInstanceThatHasStartedBecomesReady(t *testing.T) {
	for from := range stateRetired + 1 {
		inst := &instance{startErr: errors.New("refused")}
		inst.currentState.Store(int32(from))
		allowed, want := from == stateStarted || from == stateAwaitingReady, from
		if allowed {
			want = stateReady
		}
		if moved := inst.move(stateReady); moved != allowed || inst.state() != want || (inst.startError() == nil) != allowed {
			t.Errorf("from state %d: moved is %v, the state %d and the start's error %v", from, moved, inst.state(), inst.startError())
		}
	}
}

func TestFatalEventDuringASuccessfulInitIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := &fleet{stateless: newStateless(liveFalse), onInit: func(s *stateful) error {
			if s.number == 1 {
				s.emit(openfeature.ProviderError, openfeature.ProviderEventDetails{ErrorCode: openfeature.ProviderFatalCode})
				time.Sleep(time.Second)
			}
			return nil
		}}
		s := start(t, Config{Provider: live.build})
		pass(time.Second)
		s.wantBool("use-grpc", false, true, "pin")
		pass(10 * time.Second)
		s.wantStatus(deps.Up, "")
		if built, shutdowns := live.built.Load(), live.shutdowns.Load(); built != 2 || shutdowns != 1 {
			t.Errorf("built %d providers and shut down %d, want 2 and 1", built, shutdowns)
		}
	})
}
