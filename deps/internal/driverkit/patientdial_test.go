package driverkit_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
)

func TestPatientDialDiscardsAClientThatNoAttemptTakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		discarded := make(chan int, 1)
		dial := driverkit.PatientDial(func(context.Context) (int, error) {
			time.Sleep(time.Minute)
			return 7, nil
		}, func(client int) { discarded <- client })
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := dial(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want a timeout", err)
		}
		if client := <-discarded; client != 7 {
			t.Errorf("client %d was discarded", client)
		}
	})
}
