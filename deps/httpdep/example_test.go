package httpdep_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/httpdep"
	"github.com/readyfx/readyfx/lifecycle"
)

func ExampleDriver() {
	fx.New(
		lifecycle.Module(lifecycle.Config{}),
		deps.Optional("rates", httpdep.Driver(os.Getenv("RATES_URL")+"/healthz")),
		fx.Provide(newFetcher),
	).Run()
}

// An SDK takes the bare client, and fails fast while its service is Down.
func ExamplePassive() {
	fx.New(
		lifecycle.Module(lifecycle.Config{}),
		deps.Optional("s3", httpdep.Passive(os.Getenv("S3_ENDPOINT")), deps.Guarded()),
		fx.Invoke(func(*http.Client) { /* Give it to the SDK. */ }),
	).Run()
}

type fetcher func(context.Context, *http.Request) ([]byte, error)

func newFetcher(rates *deps.Handle[*http.Client]) fetcher {
	return func(ctx context.Context, req *http.Request) ([]byte, error) {
		return deps.Call(ctx, rates, func(ctx context.Context, client *http.Client) ([]byte, error) {
			resp, err := httpdep.Do(ctx, client, req)
			if err != nil {
				return nil, err
			}
			defer resp.Body.Close()
			return io.ReadAll(resp.Body)
		})
	}
}

func ExampleRoundTripper() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "back soon", http.StatusServiceUnavailable)
	}))
	defer server.Close()

	b := breaker.New("rates", breaker.Config{Failures: 2})
	client := &http.Client{Transport: httpdep.RoundTripper(b, nil)}

	for range 3 {
		resp, err := client.Get(server.URL)
		if err != nil {
			fmt.Println("open:", errors.Is(err, breaker.ErrOpen))
			continue
		}
		body, err := io.ReadAll(resp.Body)
		if err := errors.Join(err, resp.Body.Close()); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d %s", resp.StatusCode, body)
	}
	// Output:
	// 503 back soon
	// 503 back soon
	// open: true
}

func ExampleDo() {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()

	req, err := http.NewRequest(http.MethodGet, server.URL+"/rates/XYZ", http.NoBody)
	if err != nil {
		fmt.Println(err)
		return
	}
	resp, err := httpdep.Do(context.Background(), server.Client(), req)
	var answer *httpdep.StatusError
	if errors.As(err, &answer) {
		fmt.Printf("%v: %s", answer, answer.Body)
	} else if err == nil {
		resp.Body.Close()
	}
	// Output: status 404 Not Found: 404 page not found
}

// The service keeps its own constructor.
func ExampleProvided() {
	fx.New(
		lifecycle.Module(lifecycle.Config{}),
		fx.Provide(func(lc fx.Lifecycle) *http.Client {
			client := &http.Client{Transport: new(http.Transport), Timeout: 10 * time.Second}
			lc.Append(fx.StopHook(client.CloseIdleConnections))
			return client
		}),
		deps.Optional("rates", httpdep.Provided("https://rates.internal/healthz"), deps.Guarded()),
	).Run()
}
