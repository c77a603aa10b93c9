package drill

import (
	"strings"
	"testing"
)

func TestAProfileThatCannotBeReadIsAnError(t *testing.T) {
	const l label = "blocked"
	running, release, taken := make(chan struct{}), make(chan struct{}), make(chan string)
	defer close(release)
	l.goLabelled(func() { close(running); <-release })
	<-running
	profilerLabel.goLabelled(func() { taken <- goroutineProfile() })
	profile := <-taken

	if stacks, err := l.stacksIn(profile); len(stacks) == 0 || err != nil {
		t.Errorf("got %d stacks and the error %v, want the blocked goroutine", len(stacks), err)
	}
	for change, text := range map[string]string{
		"no text":         "",
		"other labels":    strings.ReplaceAll(profile, `":"`, `"="`),
		"other columns":   strings.ReplaceAll(profile, "\t", " "),
		"other functions": strings.ReplaceAll(profile, "+0x", " at 0x"),
	} {
		if _, err := l.stacksIn(text); err == nil {
			t.Errorf("with %s, got no error", change)
		}
	}
}
