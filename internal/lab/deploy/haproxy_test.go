package deploy_test

import (
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
	"github.com/readyfx/readyfx/internal/long"
	"github.com/readyfx/readyfx/lifecycle"
)

type replica struct {
	app             *fx.App
	addr            net.Addr
	served, drained atomic.Int64 // requests in all, and those that came during the drain
}

func startReplica(t *testing.T, drainDelay time.Duration) *replica {
	t.Helper()
	r := new(replica)
	var service *lifecycle.Service
	cfg := lifecycle.Config{Addr: servers.SteadyAddr(t), DrainDelay: drainDelay}
	r.app, service = newApp(t, cfg, serving(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		r.served.Add(1)
		if !service.Ready() {
			r.drained.Add(1)
		}
	})))
	must(t, start(r.app))
	r.addr = service.Addr()
	return r
}

// startHAProxy runs the example's file as it is, and returns its address and a reader of its log.
func startHAProxy(t *testing.T, a, b *replica) (addr net.Addr, log func() string) {
	t.Helper()
	addr = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: servers.SteadyPort(t)}
	haproxy := servers.HAProxy(t, deployDir+"haproxy.cfg", "LISTEN="+addr.String(), "REPLICA_A="+a.addr.String(), "REPLICA_B="+b.addr.String())
	conformance.Eventually(t, "HAProxy to listen", func() bool {
		conn, err := net.DialTimeout("tcp", addr.String(), time.Second)
		return err == nil && conn.Close() == nil
	})
	// Until a server has passed some checks, one failure takes it out, whatever fall says.
	time.Sleep(3 * time.Second)
	return addr, haproxy.Output
}

// sendTraffic fails the test for each POST that is lost until the returned function is called.
func sendTraffic(t *testing.T, addr net.Addr) (end func()) {
	var ended atomic.Bool
	var senders sync.WaitGroup
	keepAlive := &http.Client{Timeout: client.Timeout, Transport: new(http.Transport)}
	t.Cleanup(keepAlive.CloseIdleConnections)
	for _, client := range []*http.Client{client, client, keepAlive, keepAlive} {
		senders.Go(func() {
			for ; !ended.Load(); time.Sleep(20 * time.Millisecond) {
				resp, err := client.Post("http://"+addr.String()+"/orders", "text/plain", strings.NewReader("one"))
				if err != nil {
					t.Errorf("lost a request: %v", err)
					return
				}
				resp.Body.Close()
				if resp.StatusCode != http.StatusOK {
					t.Errorf("lost a request: %s", resp.Status)
				}
			}
		})
	}
	return func() { ended.Store(true); senders.Wait() }
}

// retried finds a request whose count of retries, the last of five counters in option httplog, is not zero.
var retried = regexp.MustCompile(` \d+/\d+/\d+/\d+/\+?[1-9]\d* \d+/\d+ "`)

func TestHAProxyTakesADrainingReplicaOutBeforeItStops(t *testing.T) {
	long.Test(t) // It sits out the default DrainDelay.
	t.Parallel()
	a, b := startReplica(t, 0), startReplica(t, -1) // a has the default DrainDelay
	addr, log := startHAProxy(t, a, b)
	end := sendTraffic(t, addr)
	defer end()
	conformance.Eventually(t, "both replicas to serve", func() bool { return a.served.Load() > 0 && b.served.Load() > 0 })
	wantStatus(t, addr, "/readyz", http.StatusOK)

	must(t, stop(a.app))
	if !strings.Contains(log(), "Server shop/a is DOWN, reason: Layer7 wrong status, code: 503") {
		t.Error("the replica has stopped, and HAProxy has not acted on its readiness")
	}
	goal := b.served.Load() + 20
	conformance.Eventually(t, "the other replica to take over", func() bool { return b.served.Load() >= goal })
	end()

	if a.drained.Load() == 0 {
		t.Error("no request came during the drain")
	}
	if retried.MatchString(log()) {
		t.Error("a request was sent to the stopped replica")
	}
	if !strings.Contains(log(), "POST /orders") || strings.Contains(log(), "/readyz") {
		t.Error("want requests in the access log, and no probe")
	}
	t.Logf("%d requests, %d of them served by the draining replica", a.served.Load()+b.served.Load(), a.drained.Load())
}

func TestHAProxyResendsWhatAReplicaThatIsGoneRefuses(t *testing.T) {
	t.Parallel()
	a, b := startReplica(t, -1), startReplica(t, -1)
	addr, log := startHAProxy(t, a, b)

	must(t, stop(a.app))
	defer sendTraffic(t, addr)()
	conformance.Eventually(t, "a request to be retried", func() bool { return retried.MatchString(log()) })
}
