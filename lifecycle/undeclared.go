package lifecycle

import (
	"errors"
	"fmt"
	"slices"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/watch"
	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

// clientTypes are the clients that fail fx.New unless they are declared. A type
// that is added needs an upgrade step in the changelog.
var clientTypes = []string{
	"*sql.DB", "*sqlx.DB", "*gorm.DB", "*bun.DB", "*pg.DB", "*ent.Client", "*pgxpool.Pool", "*pgx.Conn",
	"*redis.Client", "*redis.ClusterClient", "*redis.Ring", "*redis.Pool", "redis.UniversalClient",
	"rueidis.Client", "valkey.Client", "*memcache.Client",
	"*nats.Conn", "*kgo.Client", "*kafka.Writer", "*kafka.Reader", "*kafka.Producer", "*kafka.Consumer",
	"sarama.Client", "sarama.SyncProducer", "sarama.AsyncProducer", "sarama.ConsumerGroup",
	"*amqp091.Connection", "*amqp.Connection",
	"*grpc.ClientConn", "*mongo.Client", "*gocql.Session", "*clientv3.Client", "*elasticsearch.Client",
}

// flagValues come from a declaration, but a client that reads a flag is not
// built from a declared one for that.
var flagValues = []fxcompat.Key{"*openfeature.Client", "*flags.Provider"}

// checkUndeclared finds the clients that are neither declared nor built from a
// declared one: their outage would show nowhere.
func (o *orchestrator) checkUndeclared(unmanaged []watch.Unmanaged) error {
	if len(o.graph.Constructors) == 0 {
		o.log().Warn("fx's graph is in a format that readyfx does not know, so undeclared clients go unnoticed: upgrade readyfx, or use the fx and dig that it requires",
			"fx", fx.Version)
	}
	declared := map[fxcompat.Key]bool{"*deps.Registry": true}
	settings := slices.Clone(flagValues)
	for _, dep := range o.registry.All() {
		if dep.Refreshed { // Like a flag, it only configures a client.
			settings = append(settings, keysOf(dep)...)
			continue
		}
		for _, key := range keysOf(dep) {
			declared[key] = true
		}
		if dep.Provided {
			o.markSameClient(clientKey(dep.Spec), declared)
		}
	}
	exempt := make(map[string]bool, len(unmanaged))
	for _, u := range unmanaged {
		exempt[u.Type.String()] = true
		o.log().Info("a client is unmanaged", "type", u.Type.String(), "reason", u.Reason, "declared", u.Declared)
	}
	accountedFor := func(client fxcompat.Key) bool {
		for key := range o.graph.TransitiveInputs(client, settings...).Keys {
			if declared[key] || exempt[key.Type()] {
				return true
			}
		}
		return false
	}

	var errs []error
	for _, constructor := range o.graph.Constructors {
		for _, key := range constructor.Results {
			if !slices.Contains(clientTypes, key.Type()) || accountedFor(key) {
				continue
			}
			err := fmt.Errorf("%s from %v is not a declared dependency: use deps.Critical or deps.Optional with deps.Provided, or deps.Unmanaged", key, constructor)
			// A test's fx.Replace looks the same as a decorator that opens a client.
			if o.service.cfg.AllowUndeclared || o.graph.IsReplaced(key) {
				o.log().Warn("a client is undeclared", "error", err)
			} else {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

// markSameClient marks the clients that a Provided one is taken from or returned
// with, such as the *gorm.DB around a *sql.DB. Watching one watches them all.
func (o *orchestrator) markSameClient(key fxcompat.Key, declared map[fxcompat.Key]bool) {
	for _, constructor := range o.graph.ProvidersOf(key) {
		for _, other := range slices.Concat(constructor.Params, constructor.Results) {
			isAlias := other.Type() == key.Type() && slices.Contains(constructor.Params, other)
			if !declared[other] && (isAlias || wraps(other.Type(), key.Type())) {
				declared[other] = true
				o.markSameClient(other, declared)
			}
		}
	}
}

// wrappers lists, for a client type, the others through which the same connections are used.
var wrappers = map[string][]string{
	"*sql.DB":       {"*sqlx.DB", "*gorm.DB", "*bun.DB", "*ent.Client"},
	"*pgxpool.Pool": {"*sql.DB", "*sqlx.DB", "*gorm.DB", "*bun.DB", "*ent.Client"},
	"*redis.Client": {"redis.UniversalClient"}, "*redis.ClusterClient": {"redis.UniversalClient"},
}

func wraps(outer, inner string) bool { return slices.Contains(wrappers[inner], outer) }
