package conformance

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

const (
	// Attempt is the time for what is meant to time out.
	Attempt = 800 * time.Millisecond
	// Patience is the time for what is meant to succeed.
	Patience = 30 * time.Second
)

// Within returns a context that ends after limit. It works in a clean-up too.
func Within(t *testing.T, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	t.Cleanup(cancel)
	return ctx
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually ends the test unless holds turns true within [Patience].
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if !poll(Patience, holds) {
		t.Fatalf("waited %v for %s", Patience, what)
	}
}

func poll(limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Await waits for a dependency to be in a state.
func Await[T any](t *testing.T, handle *deps.Handle[T], state deps.State) deps.Status {
	t.Helper()
	return awaitWithin(t, handle, state, Patience)
}

func awaitWithin[T any](t *testing.T, handle *deps.Handle[T], state deps.State, limit time.Duration) deps.Status {
	t.Helper()
	var status deps.Status
	if !poll(limit, func() bool { status = handle.Status(); return status.State == state }) {
		t.Fatalf("after %v the dependency is %v, want %v (error: %v)", limit, status.State, state, status.Err)
	}
	return status
}

// WantError requires an error with all the parts, and no piece of the password.
func WantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	text := fmt.Sprintf("%+v", err)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("error lacks %q: %s", part, text)
		}
	}
	wantNoSecret(t, text)
}

// WantDenials requires a Warning with says while every call is denied, no refusal, and its end with the
// first call after allow.
func WantDenials[T any](t *testing.T, source deps.Source[T], call func(context.Context, T) error, says string, allow func()) {
	t.Helper()
	handle, _ := Watch(t, source)
	Await(t, handle, deps.Up)
	for range 30 {
		WantError(t, handle.Do(t.Context(), call), says)
	}
	warnsOfDenials := func() bool { return strings.Contains(fmt.Sprint(handle.Status().Warning), "every call is denied") }
	Eventually(t, "a Warning", warnsOfDenials) // On a loaded machine, that of a slow check may hide it.
	WantError(t, handle.Status().Warning, says)
	allow()
	if Must(t, handle.Do(t.Context(), call)); warnsOfDenials() {
		t.Error("the Warning has outlasted a call that succeeded")
	}
}

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	for piece := range strings.SplitSeq(servers.Password, "-") {
		if strings.Contains(text, piece) {
			t.Errorf("the password shows in: %s", text)
		}
	}
}
