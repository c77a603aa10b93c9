package status

import (
	"cmp"
	"strings"
	"time"
)

// RecentWindow is the time that Dependency.RecentCalls covers.
const RecentWindow = time.Minute

// maxSentence is how many characters of an impact are shown. It goes into a label.
const maxSentence = 300

// Dependency is the state of one declared dependency.
type Dependency struct {
	Name          string `json:"name"`
	Declared      string `json:"declared"`
	Class         string `json:"class"` // It is "critical" or "optional".
	Severity      string `json:"severity"`
	State         string `json:"state"`   // It names a deps.State.
	Breaker       string `json:"breaker"` // It names a breaker.State.
	Misconfigured bool   `json:"misconfigured"`
	Error         string `json:"error,omitempty"`
	// Impact is the sentence of deps.Impact.
	Impact string `json:"impact,omitempty"`
	// Warning is why a dependency that is up is in trouble.
	Warning string `json:"warning,omitempty"`
	// Consumers counts the functions given to Handle.Run that are running.
	Consumers int `json:"consumers"`

	Since     time.Time `json:"since"`
	LastUp    time.Time `json:"last_success,omitzero"`
	LastCheck time.Time `json:"last_check,omitzero"`
	CheckTook Seconds   `json:"check_duration_seconds"`
	// CheckResult is empty before the first check has ended.
	CheckResult CheckResult `json:"check_result,omitempty"`
	// CheckingSince is when the check that is under way began.
	CheckingSince time.Time `json:"checking_since,omitzero"`
	// CheckWithin is the longest that a working checker leaves between two results.
	CheckWithin Seconds `json:"check_within_seconds"`

	Calls       Calls `json:"calls"`
	RecentCalls Calls `json:"recent_calls"`
	// CallsFail is set if it is up, and the service's latest calls have all failed.
	CallsFail bool `json:"calls_fail"`
	// LastFailure is set only if it is up, and its circuit is not closed.
	LastFailure *Failure `json:"last_failure,omitempty"`
}

// Calls counts the calls through a handle, by outcome.
type Calls struct {
	Success   uint64 `json:"success"` // Benign errors count here too.
	Failure   uint64 `json:"failure"`
	Cancelled uint64 `json:"cancelled"` // The caller cancelled the call.
	Refused   uint64 `json:"refused"`   // The dependency was not Up, or its breaker was open or full.
	Shed      uint64 `json:"shed"`      // These are the refused calls that found it full.
}

// CheckResult is how a check ended.
type CheckResult string

// These are the results of a check. One that warns has passed.
const (
	CheckPassed       CheckResult = "passed"
	CheckFailed       CheckResult = "failed"
	CheckTimedOut     CheckResult = "timed out"
	CheckInconclusive CheckResult = "inconclusive"
)

// Failure is a call that failed through the dependency's fault.
type Failure struct {
	At    time.Time `json:"time"`
	Error string    `json:"error"`
	// Mended is set if the checks saw a fault at the same time, and that has ended.
	// Checks that passed all along say nothing about the next call.
	Mended bool `json:"mended"`
}

// Loss says what customers lose without the dependency: its impact, or else what follows from its class.
func (d Dependency) Loss() string {
	if d.Class == string(Critical) {
		return cmp.Or(d.Impact, "Requests that need it fail, and the service cannot do its work.")
	}
	return cmp.Or(d.Impact, "The features that use it fail or fall back, and the rest of the service works.")
}

// Sentence makes one line of bounded length of a user's text.
func Sentence(text string) string {
	return shorten(strings.Join(strings.Fields(strings.ToValidUTF8(text, "\uFFFD")), " "), maxSentence)
}
