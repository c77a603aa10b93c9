package lifecycle_test

import (
	"context"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
)

func providedDB(r *harness) fx.Option {
	return deps.Critical("db", 5*time.Second, deps.Provided(deps.Driver[*dbClient]{Check: checkAfter[dbClient](r, "db", 2*time.Second)}))
}

func (r *harness) newDB(lc fx.Lifecycle) *dbClient {
	lc.Append(r.notingHook("db"))
	return new(dbClient)
}

func (r *harness) newQueue(lc fx.Lifecycle) *queueClient {
	lc.Append(r.notingHook("queue"))
	return new(queueClient)
}

type orderStore struct{}

func (r *harness) newStore(lc fx.Lifecycle, _ *dbClient) *orderStore {
	lc.Append(r.notingHook("store"))
	return new(orderStore)
}

func TestProvidedIsCheckedBetweenItsOwnHooksAndTheServices(t *testing.T) {
	use := fx.Invoke(func(*orderStore) {})
	for name, options := range map[string]func(*harness) []fx.Option{
		"declared first": func(r *harness) []fx.Option { return []fx.Option{fx.Provide(r.newDB, r.newStore), providedDB(r), use} },
		"used first":     func(r *harness) []fx.Option { return []fx.Option{fx.Provide(r.newDB, r.newStore), use, providedDB(r)} },
		"used by a child module": func(r *harness) []fx.Option {
			return []fx.Option{providedDB(r), fx.Provide(r.newDB), fx.Module("child", fx.Provide(r.newStore), use)}
		},
		"used by a child's invoke": func(r *harness) []fx.Option {
			invoke := func(lc fx.Lifecycle, _ *dbClient) { lc.Append(r.notingHook("store")) }
			return []fx.Option{providedDB(r), fx.Provide(r.newDB), fx.Module("child", fx.Invoke(invoke))}
		},
		"annotated client": func(r *harness) []fx.Option {
			return []fx.Option{use, providedDB(r), fx.Provide(annotated(r.newDB), r.newStore)}
		},
		"annotated user": func(r *harness) []fx.Option {
			return []fx.Option{use, providedDB(r), fx.Provide(r.newDB, annotated(r.newStore))}
		},
		"both annotated, declared first": func(r *harness) []fx.Option {
			return []fx.Option{providedDB(r), use, fx.Provide(annotated(r.newDB), annotated(r.newStore))}
		},
		"client's hooks by annotation": func(r *harness) []fx.Option {
			db := fx.Annotate(func() *dbClient { return new(dbClient) }, fx.OnStart(r.note("start db")), fx.OnStop(r.note("stop db")))
			return []fx.Option{use, providedDB(r), fx.Provide(db, r.newStore)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			withHarness(t, func(r *harness) {
				r.build(options(r)...)
				r.startAndStop()
				r.events.want(r.T, "start db", "up db", "start store", "stop store", "stop db")
			})
		})
	}
}

func annotated[F any](constructor F) any { return fx.Annotate(constructor, fx.ResultTags("")) }

// fx gives all annotated constructors one name, so either hook may be the client's.
func TestProvidedWaitsForHooksThatMayBeItsOwn(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(fx.Invoke(func(*orderStore) {}), providedDB(r), fx.Provide(annotated(r.newDB), annotated(r.newStore)))
		r.startAndStop()
		r.events.want(r.T, "start db", "start store", "up db", "stop store", "stop db")
	})
}

func TestProvidedClientsStartSideBySide(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(fx.Provide(r.newDB, r.newQueue), providedDB(r),
			deps.Critical("queue", 5*time.Second, deps.Provided(deps.Driver[*queueClient]{Check: checkAfter[queueClient](r, "queue", time.Second)})),
			deps.Critical("cache", 5*time.Second, notingDriver[int](r, "cache", 1500*time.Millisecond)),
			appending(r.notingHook("a")))
		r.must(r.takes(2*time.Second, r.start))
		r.events.want(r.T, "start db", "start queue", "up queue", "up cache", "up db", "start a")
		r.must(r.stop())
	})
}

func TestProvidedClientWaitsForWhatItIsBuiltFrom(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(providedDB(r), deps.Critical("queue", 5*time.Second, notingDriver[queueClient](r, "queue", time.Second)),
			fx.Provide(func(lc fx.Lifecycle, _ *queueClient) *dbClient { return r.newDB(lc) }))
		r.startAndStop()
		r.events.want(r.T, "up queue", "start db", "up db", "stop db", "close queue")
	})
}

func TestProvidedClientThatNeverAnswersIsStopped(t *testing.T) {
	withHarness(t, func(r *harness) {
		refuse := func(context.Context, *dbClient) error { return errRefused }
		r.build(fx.Provide(r.newDB, r.newStore), fx.Invoke(func(*orderStore) {}),
			deps.Critical("db", time.Second, deps.Provided(deps.Driver[*dbClient]{Check: refuse})))
		wantErrorWith(r.T, r.start(), `"db"`, "connection refused")
		r.events.want(r.T, "start db", "stop db")
	})
}
