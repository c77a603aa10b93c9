package lifecycle_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

// A server of your own gets the probes from Wrap, and its place in the start and
// the stop from Attach.
func ExampleService_Attach() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	app := fx.New(
		fx.NopLogger,
		lifecycle.Module(lifecycle.Config{Revision: "abc123", DrainDelay: time.Millisecond}),
		fx.Invoke(func(service *lifecycle.Service) {
			server := &http.Server{Handler: service.Wrap(http.NewServeMux()), ReadHeaderTimeout: 10 * time.Second}
			service.Attach("api", func() error { return server.Serve(listener) }, server.Shutdown)
		}),
	)
	if err := app.Start(context.Background()); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = app.Stop(context.Background()) }()

	response, err := http.Get("http://" + listener.Addr().String() + "/livez")
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	fmt.Println(response.Status, response.Header.Get("X-App-Revision"))
	// Output: 200 OK abc123
}

// The service has started, but gets no traffic until its cache is warm.
func ExampleService_Hold() {
	var service *lifecycle.Service
	app := fx.New(fx.NopLogger, lifecycle.Module(lifecycle.Config{DrainDelay: -1}), fx.Populate(&service))
	if err := app.Err(); err != nil {
		log.Fatal(err)
	}
	release := service.Hold("filling the cache") // as a rule in a constructor

	if err := app.Start(context.Background()); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = app.Stop(context.Background()) }()

	fmt.Println("ready:", service.Ready())
	release()
	fmt.Println("ready:", service.Ready())
	// Output:
	// ready: false
	// ready: true
}

// A worker beats on every round, whatever comes of it, and ends with the drain.
func ExampleService_Heartbeat() {
	poll := func() error { return deps.ErrUnavailable }
	work := func(service *lifecycle.Service) {
		heartbeat := service.Heartbeat("poller", time.Minute)
		defer heartbeat.Stop()
		for {
			heartbeat.Beat()
			if err := poll(); err != nil {
				fmt.Println("the round failed; live:", service.Live())
			}
			select {
			case <-time.After(30 * time.Second):
			case <-service.Draining():
				return
			}
		}
	}
	app := fx.New(
		fx.NopLogger,
		lifecycle.Module(lifecycle.Config{}),
		fx.Invoke(func(lc fx.Lifecycle, service *lifecycle.Service) {
			done := make(chan struct{})
			lc.Append(fx.StartStopHook(
				func() { go func() { defer close(done); work(service) }() },
				func() { <-done },
			))
		}),
	)
	if err := app.Start(context.Background()); err != nil {
		log.Fatal(err)
	}
	if err := app.Stop(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: the round failed; live: true
}

func ExampleWriteUnavailable() {
	// A handle returns such an error while its dependency is Down.
	err := fmt.Errorf("saving the order: %w", &deps.UnavailableError{Name: "db", RetryAfter: 2500 * time.Millisecond})

	w := httptest.NewRecorder()
	if lifecycle.WriteUnavailable(w, err) {
		fmt.Println(w.Code, w.Body, "Retry-After:", w.Header().Get("Retry-After"))
	}
	// Output: 503 unavailable Retry-After: 3
}
