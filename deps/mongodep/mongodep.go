// Package mongodep declares a client of the official MongoDB driver, version 2, as a dependency.
//
//	deps.Critical("db", 10*time.Second, mongodep.Driver(os.Getenv("MONGODB_URI")))
//
// [Driver] builds and closes the client, and [Provided] watches one that the graph builds. No
// documents, a duplicate key and other verdicts on one command do not count against the circuit.
// The library has no way to refuse a call, so neither takes [deps.Guarded].
package mongodep

import (
	"errors"
	"net"
	"regexp"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/wiring"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/serveraddr"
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
	return kind.Building(func() (*mongo.Client, *client, error) {
		parsed, err := parse(serveraddr.Trim(uri))
		if err != nil {
			return nil, nil, err
		}
		c := newClient(nil, options.MergeClientOptions(append([]*options.ClientOptions{parsed}, opts...)...))
		c.Client, err = mongo.Connect(c.monitored())
		return c.Client, c, redact.Error(err, c.server.Secrets...)
	})
}

// Provided returns a source for a *mongo.Client that the graph builds and closes. It takes no
// monitor once it is built, so only its handle's calls are seen, and the check goes through its
// pool. It is safe for concurrent use.
func Provided() deps.Source[*mongo.Client] { return kind.Provided() }

var kind = wiring.Kind[*mongo.Client, client]{
	Name:  "mongodb",
	Adopt: func(given *mongo.Client) *client { return newClient(given, nil) },
	Check: (*client).check, Watch: (*client).watch, Close: (*client).close, Benign: benign,
	IgnoresContext: true, // WithTransaction commits and aborts without its context's deadline.
}

// beforeQuote matches the library's complaint up to where it quotes the URI, any part of which may be a password.
var beforeQuote = regexp.MustCompile(`^(?:[^"]* value for "\w+"|[^"]*)`)

func parse(uri string) (*options.ClientOptions, error) {
	if err := serveraddr.CheckScheme(uri, "mongodb", "mongodb+srv"); err != nil {
		return nil, err
	}
	parsed := options.Client().ApplyURI(uri)
	err := parsed.Validate()
	if lookup, ok := errs.As[*net.DNSError](err); ok {
		return nil, &net.DNSError{Name: "of the URI's host", Err: lookup.Err}
	} else if err != nil {
		return nil, errors.New("correct the URI: " + strings.TrimRight(beforeQuote.FindString(err.Error()), ": "))
	}
	return parsed, nil
}
