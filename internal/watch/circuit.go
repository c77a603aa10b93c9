package watch

import (
	"regexp"
	"time"

	"github.com/readyfx/readyfx/internal/admission"
)

// This file lets the checks end a circuit's refusals. A circuit alone would wait out OpenFor, and
// then as long again for each subscriber or long poll that becomes its trial and gets no answer.

// quietTrial is how long such a trial has to fail in.
const quietTrial = 500 * time.Millisecond

// lostConnection matches the errors of a connection that was closed or refused. It goes by text,
// which is all that gRPC and some database drivers keep.
var lostConnection = regexp.MustCompile(`\bEOF\b|connection (reset|refused)|broken pipe|GOAWAY|(bad|invalid) connection|conn closed|57P01`)

// lastCallLostItsConnection reports whether the last call to fail met a fault that a passing check
// rules out. A restart or a balancer's reload ends many calls at once, and may be over before any check.
func (s *Session) lastCallLostItsConnection() bool {
	last := s.lastFailure.Load()
	return last != nil && last.err != nil && lostConnection.MatchString(last.err.Error())
}

// isMended reports whether call failed through a fault that the checks have seen, and seen to end.
func (s *Session) isMended(call *failedCall) bool {
	mendedAt := s.mendedAt.Load()
	return call != nil && mendedAt != nil && !call.began.After(*mendedAt)
}

// shareIfQuiet lets other calls join a trial that has not failed in time, if checks pass and
// nothing suggests that it hangs: it is a stream, or what opened the circuit is over.
func (s *Session) shareIfQuiet(trial *admission.Call, kind admission.Kind) {
	time.AfterFunc(quietTrial, func() {
		if pass, _ := s.dep.Checks(); pass && (kind == admission.Stream || s.lastCallLostItsConnection() || s.isMended(s.lastFailure.Load())) {
			trial.ShareTrial()
		}
	})
}
