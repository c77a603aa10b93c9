// Command library gets its Redis client from a shared library, whose constructor
// connects. One declaration makes Redis optional, with no change to the library
// or the handler. It reads REDIS_URL and ADDR.
package main

import (
	"cmp"
	"fmt"
	"net/http"
	"os"

	"github.com/redis/go-redis/v9"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/examples/adopting/library/shared"
	"github.com/readyfx/readyfx/lifecycle"
)

func main() { fx.New(app()).Run() }

func app() fx.Option {
	return fx.Options(
		shared.Module, // Its constructor of *redis.Client is no longer called.
		lifecycle.Module(lifecycle.Config{Addr: cmp.Or(os.Getenv("ADDR"), ":8080")}),
		deps.Optional("cache", deps.From(cacheDriver), deps.Replaces(), deps.Guarded()),
		fx.Provide(newRouter),
		lifecycle.Serve[*http.ServeMux](),
	)
}

func cacheDriver(cfg shared.Config) deps.Driver[*redis.Client] { return redisdep.Driver(cfg.RedisURL) }

func newRouter(cache *redis.Client) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /visit", func(w http.ResponseWriter, r *http.Request) {
		visits, err := cache.Incr(r.Context(), "visits").Result()
		if err != nil {
			fmt.Fprintln(w, "welcome")
			return
		}
		fmt.Fprintln(w, "welcome, visitor", visits)
	})
	return mux
}
