package status

import (
	"strings"
	"testing"
)

func TestALongCauseIsCutShort(t *testing.T) {
	var recorder Recorder
	fits := strings.Repeat("é", maxCause)
	recorder.Note(OfDependency, "db", "down", fits)
	recorder.Note(OfDependency, "db", "down", fits+fits)
	if changes := recorder.Snapshot().Changes; changes[0].Cause != fits || changes[1].Cause != fits+"…" {
		t.Errorf("the causes have %d and %d bytes", len(changes[0].Cause), len(changes[1].Cause))
	}
}
