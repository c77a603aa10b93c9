// Package mongodep declares a client of the official MongoDB driver, version 2, as a dependency.
//
//	deps.Critical("db", 10*time.Second, mongodep.Driver(os.Getenv("MONGODB_URI")))
//
// [Driver] builds and closes the client, and [Provided] watches one that the graph builds. No
// documents, a duplicate key and other verdicts on one command do not count against the circuit.
// The library has no way to refuse a call, so neither takes [deps.Guarded].
package mongodep

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/serveraddr"
	"github.com/readyfx/readyfx/internal/watch"
)

// Driver returns a driver for the deployment at uri, a mongodb:// or mongodb+srv:// connection
// string. The client is built without waiting for a server, so a critical declaration provides the
// bare *mongo.Client. For mongodb+srv://, building it does wait for DNS, as [mongo.Connect] does.
//
// The client has the library's defaults, then the settings of uri, and then opts. Their monitors
// see every call. The check runs on a second client, and so never waits for the service's pool.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(uri string, opts ...*options.ClientOptions) deps.Driver[*mongo.Client] {
	all := new(clients)
	d := all.watching()
	d.New = func() (*mongo.Client, error) {
		parsed, err := parse(serveraddr.Trim(uri))
		if err != nil {
			return nil, fmt.Errorf("mongodb: %w", err)
		}
		c := newClient(options.MergeClientOptions(append([]*options.ClientOptions{parsed}, opts...)...))
		if c.Client, err = mongo.Connect(c.monitored()); err != nil {
			if _, lookup := errs.As[*net.DNSError](err); !lookup { // Connect asks DNS a second time.
				err = deps.Misconfigured(err)
			}
			return nil, c.describe(err)
		}
		all.Add(c.Client, c)
		return c.Client, nil
	}
	d.Close = func(ctx context.Context, client *mongo.Client) error {
		defer all.Remove(client)
		return all.of(client).close(ctx)
	}
	return d
}

// Provided returns a source for a *mongo.Client that the graph builds and closes. It takes no
// monitor once it is built, so only its handle's calls are seen, and the check goes through its
// pool. It is safe for concurrent use.
func Provided() deps.Source[*mongo.Client] { return deps.Provided(new(clients).watching()) }

type clients struct {
	driverkit.Clients[*mongo.Client, client]
}

func (all *clients) of(given *mongo.Client) *client {
	return all.GetOrAdd(given, func() *client {
		c := newClient(nil)
		c.Client = given
		return c
	})
}

func (all *clients) watching() deps.Driver[*mongo.Client] {
	return deps.Driver[*mongo.Client]{
		Check: func(ctx context.Context, client *mongo.Client) error { return all.of(client).checker.Check(ctx) },
		Watch: func(client *mongo.Client, calls *deps.Calls) bool {
			c := all.of(client)
			c.calls.Store(calls)
			c.checker.OnReconnect(calls.CheckSoon)
			if c.config == nil {
				(*watch.Calls)(calls).ExplainHandleErrors(func(err error) error { return c.refusal(codes(err)...) })
			}
			return c.config != nil
		},
		Benign:         benign,
		IgnoresContext: true, // WithTransaction commits and aborts without its context's deadline.
	}
}

// beforeQuote matches the library's complaint up to where it quotes the URI, any part of which may be a password.
var beforeQuote = regexp.MustCompile(`^(?:[^"]* value for "\w+"|[^"]*)`)

func parse(uri string) (*options.ClientOptions, error) {
	if uri == "" {
		return nil, deps.Misconfigured(serveraddr.ErrEmpty)
	} else if !strings.HasPrefix(uri, "mongodb://") && !strings.HasPrefix(uri, "mongodb+srv://") {
		return nil, deps.Misconfigured(errors.New("the URI must begin with mongodb:// or mongodb+srv://"))
	}
	parsed := options.Client().ApplyURI(uri)
	err := parsed.Validate()
	if lookup, ok := errs.As[*net.DNSError](err); ok {
		return nil, errors.New("looking up the URI's host in DNS: " + lookup.Err)
	} else if err != nil {
		return nil, deps.Misconfigured(errors.New("correct the URI: " + strings.TrimRight(beforeQuote.FindString(err.Error()), ": ")))
	}
	return parsed, nil
}
