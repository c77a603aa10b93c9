package httpdep_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/httpdep"
	"github.com/readyfx/readyfx/lifecycle"
)

// passiveClient declares a guarded service in memory that accepts connections, and answers each call with reply.
func passiveClient(t *testing.T, reply string) (client *http.Client, handle *deps.Handle[*http.Client]) {
	driver := httpdep.Passive("http://store.test", func(c *http.Client) { c.Transport = replying(t, reply) })
	app := fxtest.New(t, fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), lifecycle.Module(lifecycle.Config{DrainDelay: -1}),
		deps.Optional("store", driver, deps.Guarded()), fx.Populate(&client, &handle))
	t.Cleanup(app.RequireStart().RequireStop)
	synctest.Wait()
	return client, handle
}

// passive declares one that answers with 503.
func passive(t *testing.T) (call func(url string) error, handle *deps.Handle[*http.Client]) {
	client, handle := passiveClient(t, withStatus("503")+hangUp)
	return func(url string) error {
		resp, err := client.Get(url)
		if err == nil {
			resp.Body.Close()
		}
		return err
	}, handle
}

func TestOneFailedCallIsAWarningThatPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		call, handle := passive(t)
		since := handle.Status().Since
		if err := call("http://store.test/"); err != nil {
			t.Fatal(err)
		}
		for _, wantWarning := range []bool{true, false} {
			time.Sleep(25 * time.Second)
			if got := handle.Status(); got.State != deps.Up || !got.Since.Equal(since) || (got.Warning != nil) != wantWarning {
				t.Errorf("after %v the status is %+v", time.Since(since), got)
			}
		}
	})
}

func TestABodyThatIsReadTooLateOpensNoCircuit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, handle := passiveClient(t, partial)
		for range 10 {
			ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
			defer cancel()
			req, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://store.test/", nil)
			resp, err := client.Do(req)
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(400 * time.Millisecond) // The service is passing it on to a user on a slow link.
			if _, err := io.ReadAll(resp.Body); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v, want a timeout", err)
			}
			resp.Body.Close()
		}
		if got := handle.Status(); got.Warning != nil {
			t.Errorf("the status is %+v", got)
		}
	})
}

func TestFailingCallsAreAnOutageThatEndsWithoutTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		call, handle := passive(t)
		_ = call("http://store.test/")
		for range 300 {
			_ = call("http://bucket.store.test/")
			time.Sleep(100 * time.Millisecond)
		}
		if got := handle.Status(); got.State != deps.Down {
			t.Errorf("the status is %+v", got)
		}
		if err := call("http://tokens.test/"); errors.Is(err, deps.ErrUnavailable) {
			t.Errorf("a call to another host was refused: %v", err)
		}
		time.Sleep(40 * time.Second)
		if got := handle.Status(); got.State != deps.Up {
			t.Errorf("with no calls, the status stays %+v", got)
		}
	})
}
