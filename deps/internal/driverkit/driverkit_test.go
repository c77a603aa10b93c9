package driverkit

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		half, cancel := Share(context.Background(), 0.5)
		defer cancel()
		eighth, cancel := Share(half, 0.25)
		defer cancel()
		if Remaining(half) != 1500*time.Millisecond || Remaining(eighth) != 375*time.Millisecond {
			t.Errorf("got %v and %v", Remaining(half), Remaining(eighth))
		}
		<-half.Done()
		if Remaining(eighth) <= 0 || !IsTimeout(eighth.Err()) {
			t.Errorf("after the deadline: %v left, error %v", Remaining(eighth), eighth.Err())
		}
	})
}

func TestRemoveForgetsOneClient(t *testing.T) {
	var clients Clients[string, int]
	first, second := new(int), new(int)
	clients.Add("first", first)
	clients.Add("second", second)
	if clients.Remove("first") != first || clients.Get("first") != nil || clients.Get("second") != second {
		t.Errorf("left: %v", clients.states)
	}
}
