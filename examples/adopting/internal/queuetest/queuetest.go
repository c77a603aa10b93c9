// Package queuetest holds the example workers to their promises. Each copies messages from NATS to
// the Redis set "archive", prints them, and takes the flag -stall-after.
package queuetest

import (
	"bufio"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2/server"
	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/examples/adopting/internal/program"
	"github.com/readyfx/readyfx/examples/internal/stage"
	"github.com/readyfx/readyfx/internal/long"
)

// The subjects that a worker may consume.
const (
	Subject = "audit"  // It is a core NATS subject.
	Stream  = "orders" // It is also the name of its stream, whose consumer is "archiver".
)

const (
	patience = time.Minute
	stall    = 3 * time.Second
)

// Servers are a stage with JetStream, and a direct connection to it.
type Servers struct {
	*stage.Stage
	conn *nats.Conn
	js   nats.JetStreamContext
}

// Start starts servers that have the stream, and last as long as the test.
func Start(t *testing.T) *Servers {
	t.Helper()
	dir := t.TempDir() // It must outlast the server.
	s := &Servers{Stage: program.Servers(t)}
	program.Must(t, s.NATSServer.EnableJetStream(&natsserver.JetStreamConfig{StoreDir: dir}))
	var err error
	s.conn, err = nats.Connect(s.NATSServer.ClientURL(), nats.Timeout(patience))
	program.Must(t, err)
	t.Cleanup(s.conn.Close)
	s.js, err = s.conn.JetStream(nats.MaxWait(patience))
	program.Must(t, err)
	s.addStream(t)
	return s
}

func (s *Servers) addStream(t *testing.T) {
	_, err := s.js.AddStream(&nats.StreamConfig{Name: Stream, Storage: nats.MemoryStorage})
	program.Must(t, err)
}

// Run tests the program's consumer of subject. The tests mostly wait, so they all run at once.
func Run(t *testing.T, subject string) {
	tests := map[string]func(*worker){
		"a stop handles every message that waits": (*worker).testStop,
		"outages lose nothing and fail no probe":  (*worker).testOutages,
		"a stuck handler fails liveness":          (*worker).testStuck,
		"a missing stream is reported":            (*worker).testMissingStream,
	}
	if subject == Subject {
		delete(tests, "a missing stream is reported")
	}
	var running sync.WaitGroup
	defer running.Wait()
	for name, test := range tests {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(&worker{Servers: Start(t), t: t, subject: subject}) }) })
	}
}

type worker struct {
	*Servers
	*program.Program
	t         *testing.T
	subject   string
	published int
}

func (w *worker) launch(stallAfter time.Duration) {
	w.Program = program.Start(w.t, []string{"NATS_URL=" + w.NATS.URL(), "REDIS_URL=" + w.Redis.URL()}, "-stall-after", stallAfter.String())
	w.Await("/readyz", "200 OK")
}

func (w *worker) start(stallAfter time.Duration) {
	w.launch(stallAfter)
	w.awaitSubscription()
}

func (w *worker) awaitSubscription() {
	w.Until("a subscription", func() bool {
		if w.subject == Subject {
			return w.NATSServer.GlobalAccount().SubscriptionInterest(Subject)
		}
		info, err := w.js.ConsumerInfo(Stream, "archiver")
		return err == nil && (info.PushBound || info.NumWaiting > 0)
	})
}

func (w *worker) consumer() *nats.ConsumerInfo {
	info, err := w.js.ConsumerInfo(Stream, "archiver")
	program.Must(w.t, err)
	return info
}

// publish returns once the server has sent at least inHand of the n messages to the worker.
func (w *worker) publish(n, inHand int) {
	before := w.published
	for range n {
		program.Must(w.t, w.conn.Publish(w.subject, []byte(strconv.Itoa(w.published))))
		w.published++
	}
	program.Must(w.t, w.conn.FlushTimeout(patience))
	if w.subject == Stream && inHand > 0 {
		w.Until("the deliveries", func() bool { return int(w.consumer().Delivered.Stream) >= before+inHand })
	}
}

func (w *worker) archived() int {
	members, _ := w.RedisServer.Members("archive") // It fails while the set is empty.
	return len(members)
}

func (w *worker) awaitAll() {
	w.Until("every message to be archived", func() bool { return w.archived() == w.published })
}

func (w *worker) testStop() {
	w.start(patience)
	var held atomic.Bool
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	w.RedisServer.Server().SetPreHook(func(_ *server.Peer, command string, _ ...string) bool {
		if command == "SADD" {
			held.Store(true)
			<-released
		}
		return false
	})
	w.publish(100, 100)
	w.Until("a handler to begin", held.Load)

	w.Terminate()
	w.AwaitLog("delay=0s")
	release()
	w.WantExit(0)
	if n := w.archived(); n != w.published {
		w.t.Errorf("%d of %d messages were archived", n, w.published)
	}
	if w.subject == Stream {
		w.Until("every acknowledgement", func() bool { return w.consumer().NumAckPending == 0 })
	}
	if log := w.Log(); strings.Contains(log, "ERROR") {
		w.t.Error("a clean stop logged an error")
	}
}

func (w *worker) testOutages() {
	long.Test(w.t) // It sits out the heartbeat's limit twice.
	w.start(stall)
	program.Must(w.t, w.Redis.Set(stage.Cut))
	w.publish(50, 50)
	w.AwaitLog(`dependency is down`)
	time.Sleep(stall)
	program.Must(w.t, w.Redis.Set(stage.Healthy))
	w.awaitAll()

	program.Must(w.t, w.NATS.Set(stage.Cut))
	time.Sleep(stall + stall/4)
	program.Must(w.t, w.NATS.Set(stage.Healthy))
	w.awaitSubscription()
	w.publish(50, 0)
	w.awaitAll()

	if strings.Contains(w.Log(), "heartbeat is stalled") {
		w.t.Error("an outage failed a heartbeat")
	}
	w.Terminate()
	w.WantExit(0)
}

func (w *worker) testMissingStream() {
	program.Must(w.t, w.js.DeleteStream(Stream))
	w.launch(patience)
	w.AwaitLog("a consumer keeps failing")
	w.addStream(w.t)
	w.publish(1, 0)
	w.awaitAll()
}

func (w *worker) testStuck() {
	long.Test(w.t) // It sits out the heartbeat's limit.
	w.start(stall)
	moreThanAPipeHolds := strings.Repeat("x", 128<<10)
	program.Must(w.t, w.conn.Publish(w.subject, []byte(moreThanAPipeHolds)))
	w.Await("/livez", "503 stalled")
	if line, err := bufio.NewReader(w.Stdout).ReadString('\n'); line != moreThanAPipeHolds+"\n" {
		w.t.Fatalf("printed %.20q (error: %v)", line, err)
	}
	w.Await("/livez", "200 OK")
}
