//go:build linux

// Command backends is the pod beside each fleet of the cluster replays. It runs the fleet's
// PostgreSQL, NATS and flag service, sends the load, and takes orders over HTTP.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"sync"
	"time"

	"github.com/readyfx/readyfx/internal/lab/fleet/flagservice"
	"github.com/readyfx/readyfx/internal/lab/fleet/load"
)

var (
	target      = flag.String("target", "", "the host and port of the fleet's Service")
	postgresDir = flag.String("postgres", "", "the folder of initdb and postgres")
	password    = flag.String("password", "", "the password of PostgreSQL's user shop")
	brokerOnly  = flag.Bool("broker", false, "be the NATS server, which is a process of its own so that it can be frozen")
)

const (
	stepTimeout  = time.Minute
	routeTimeout = 10 * time.Second
	// longestLoad ends the load of a replay whose command was killed.
	longestLoad = 20 * time.Minute
)

// A server is something that the replicas depend on.
type server interface {
	fail() error
	mend() error
}

type flagServer struct{ flagservice.Service }

func (s *flagServer) fail() error { s.Stop(); return nil }
func (s *flagServer) mend() error { return s.Start() }

// The children need no clean-up, since a container's processes end with its first one.
func main() {
	flag.Parse()
	if *brokerOnly {
		log.Fatal(serveNATS())
	}
	db, err := startDatabase()
	if err != nil {
		log.Fatal(err)
	}
	nats, err := startBroker()
	if err != nil {
		log.Fatal(err)
	}
	flags := &flagServer{flagservice.Service{Addr: ":8016"}}
	if err := flags.Start(); err != nil {
		log.Fatal(err)
	}
	control := &http.Server{
		Addr: ":8000", ReadHeaderTimeout: stepTimeout,
		Handler: routes(db, map[string]server{"database": db, "broker": nats, "flags": flags}),
	}
	log.Fatal(control.ListenAndServe())
}

func routes(db *database, servers map[string]server) http.Handler {
	var (
		mux        = http.NewServeMux()
		oneAtATime sync.Mutex
		run        *load.Run
		endRun     context.CancelFunc
	)
	handle := func(pattern string, do func(*http.Request, *json.Encoder) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			if err := do(r, json.NewEncoder(w)); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	for name, s := range servers {
		handle("POST /break/"+name, func(*http.Request, *json.Encoder) error { return s.fail() })
		handle("POST /mend/"+name, func(*http.Request, *json.Encoder) error { return s.mend() })
	}
	handle("GET /orders", func(_ *http.Request, reply *json.Encoder) error {
		count, err := db.orders()
		if err != nil {
			return err
		}
		return reply.Encode(count)
	})
	handle("POST /load", func(r *http.Request, _ *json.Encoder) error {
		var lanes []load.Lane
		if err := json.NewDecoder(r.Body).Decode(&lanes); err != nil {
			return err
		}
		if run != nil {
			return fmt.Errorf("the load on %s has begun already", *target)
		}
		// A Service routes only some time after its pods have turned ready.
		for began := time.Now(); load.Ask(*target, load.Catalog, "").Failure != ""; time.Sleep(100 * time.Millisecond) {
			if time.Since(began) > routeTimeout {
				return fmt.Errorf("the Service %s has not answered within %v, though its pods are ready: look at the cluster's proxy", *target, routeTimeout)
			}
		}
		var ctx context.Context
		ctx, endRun = context.WithTimeout(context.Background(), longestLoad)
		run = load.Start(ctx, *target, lanes...)
		return nil
	})
	handle("DELETE /load", func(_ *http.Request, reply *json.Encoder) error {
		if run == nil {
			return fmt.Errorf("no load on %s has begun", *target)
		}
		endRun()
		return reply.Encode(run.Stop())
	})
	return mux
}
