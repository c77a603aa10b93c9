package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAReadyServiceWithTheRevisionPasses(t *testing.T) {
	service, base := startService(t, "new", func(http.ResponseWriter, *http.Request) {})
	probe := base + "/readyz"

	smokecheck(t, probe).want(t, exitPassed, "ok: "+probe+` answered 200 with revision "new"`)
	smokecheck(t, "--revision", " new\r\n", probe).want(t, exitPassed)
	smokecheck(t, "--revision=newer", probe).want(t, exitFailed, "must match in full")
	smokecheck(t, "--revision=NEW", "--attempts=2", probe).want(t, exitFailed, "attempt 1 of 2: ",
		`smokecheck: revision "NEW" was not proved in 2 attempts: `+probe+` answered 200 with revision "new"`)
	smokecheck(t, base).want(t, exitFailed, "answered 200 with no x-app-revision: give the URL of a probe")

	defer service.Hold("warm-up")()
	smokecheck(t, probe).want(t, exitFailed, `answered 503 (unready) with revision "new"`)
}

func TestMistakesOfAFirstRunHaveARemedy(t *testing.T) {
	t.Setenv("SERVICE_VERSION", "")
	_, base := startService(t, "", http.NotFound)
	smokecheck(t, base+"/readyz").want(t, exitFailed, "set SERVICE_VERSION")
	smokecheck(t, base+"/health").want(t, exitFailed, "404", "give the URL of the readiness probe")
}

func TestFurtherURLsMustAnswer200(t *testing.T) {
	var reads atomic.Int32
	_, base := startService(t, "new", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/empty" {
			w.WriteHeader(http.StatusNoContent)
		} else if r.URL.RawQuery != "ids=1,2" || reads.Add(1) <= 2 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	other := serve(t, func(http.ResponseWriter, *http.Request) {})
	args := []string{base + "/readyz", "--also", other, "--also", "/orders?ids=1,2"}

	smokecheck(t, args...).want(t, exitFailed, base+"/orders?... answered 500")
	smokecheck(t, append(args, "--attempts=2")...).want(t, exitPassed, other+" answered 200", "/orders?... answered 200")
	smokecheck(t, append(args, "--also=/empty")...).want(t, exitFailed, "/empty answered 204")
}

func TestAFurtherPathGoesToTheProbesServerAsGiven(t *testing.T) {
	asked := make(chan string, 1)
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-App-Revision", "new")
		if r.URL.Path != "/readyz" {
			asked <- r.RequestURI
		}
	})
	for _, path := range []string{"/users?email=a@shop.test", "/@me", "//orders", "/a%2Fb"} {
		smokecheck(t, base+"/readyz?full=1", "--also", path).want(t, exitPassed)
		if got := <-asked; got != path {
			t.Errorf("asked for %q, want %q", got, path)
		}
	}
}

func TestAFleetBehindOneAddressIsSampled(t *testing.T) {
	_, fresh := startService(t, "new", http.NotFound)
	_, stale := startService(t, "old", http.NotFound)
	// Like a TCP balancer, this picks a replica for each connection.
	sample := func(replicas ...string) outcome {
		var dials atomic.Int32
		transport := newTransport()
		transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
			replica := replicas[int(dials.Add(1)-1)%len(replicas)]
			return new(net.Dialer).DialContext(ctx, network, replica[len("http://"):])
		}
		return smokecheckOver(t.Context(), transport, "--revision=new", "--consecutive=3", "--interval=0", fresh+"/readyz")
	}
	sample(fresh, fresh, stale).want(t, exitFailed, "in 6 attempts: after 2 of 3 in a row", `revision "old"`)
	sample(fresh, stale, fresh, fresh, fresh).want(t, exitPassed, "3 times in a row")
}

// answering returns a transport whose nth answer, from zero, has the status and revision that reply gives.
func answering(reply func(n int) (status int, revision string)) http.RoundTripper {
	asked := 0
	return transportFunc(func(*http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		status, revision := reply(asked)
		if asked++; revision != "" {
			recorder.Header().Set("X-App-Revision", revision)
		}
		recorder.WriteHeader(status)
		return recorder.Result(), nil
	})
}

func TestAnUnfinishedRolloutFailsByDefault(t *testing.T) {
	const replicas = 10
	random := rand.New(rand.NewPCG(1, 2))
	for name, pick := range map[string]func(int) int{
		"round robin": func(n int) int { return n % replicas },
		"random":      func(int) int { return random.IntN(replicas) },
	} {
		for replaced := 1; replaced <= replicas; replaced++ {
			t.Run(fmt.Sprint(name, "/", replaced), func(t *testing.T) {
				got := smokecheckOver(t.Context(), answering(func(n int) (int, string) {
					if pick(n) < replaced {
						return http.StatusOK, "new"
					}
					return http.StatusOK, "old"
				}), "--revision=new", "--interval=0", "http://shop.test/readyz")
				if replaced == replicas {
					got.want(t, exitPassed)
				} else {
					got.want(t, exitFailed, `revision "old"`)
				}
			})
		}
	}
}

func TestARateLimitOnlyPausesTheSample(t *testing.T) {
	limited := func(burst int, revision func(n int) string, args ...string) outcome {
		return smokecheckOver(t.Context(), answering(func(n int) (int, string) {
			if n%(burst+1) == burst {
				return http.StatusTooManyRequests, ""
			}
			return http.StatusOK, revision(n)
		}), append(args, "--revision=new", "--interval=0", "http://shop.test/readyz")...)
	}
	deployed := func(int) string { return "new" }
	limited(20, deployed).want(t, exitPassed)
	limited(20, deployed, "--also=/orders").want(t, exitPassed)
	limited(5, deployed).want(t, exitFailed, "after 30 of 100 in a row", "429", "lower --consecutive")
	limited(20, func(n int) string { return []string{"new", "old"}[n%90/89] }).want(t, exitFailed)
}

func TestHTTP2GetsAConnectionForEachRequest(t *testing.T) {
	var clients sync.Map
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, reused := clients.LoadOrStore(r.RemoteAddr, true); !reused && r.ProtoMajor == 2 {
			w.Header().Set("X-App-Revision", "new")
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	smokecheck(t, server.URL).want(t, exitFailed, "certificate")

	transport := newTransport()
	transport.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	smokecheckOver(t.Context(), transport, "--revision=new", "--attempts=1", "--consecutive=3", server.URL).want(t, exitPassed)
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	for _, status := range []int{301, 302, 303, 307, 308} {
		_, base := startService(t, "new", func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/readyz", status)
		})
		said := []string{fmt.Sprint("answered ", status), "a redirect to " + base + "/readyz"}
		smokecheck(t, base+"/moved").want(t, exitFailed, said...)
		smokecheck(t, base+"/readyz", "--also=/moved").want(t, exitFailed, said...)
	}
}

func TestDoubtfulAnswersFail(t *testing.T) {
	smokecheck(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["X-App-Revision"] = []string{"new", "old"}
	})).want(t, exitFailed, `revision "new, old"`)

	smokecheck(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-App-Revision", "new")
		w.Header().Set("Content-Length", "10")
	})).want(t, exitFailed, "its body broke off")

	smokecheck(t, "--timeout=200ms", serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-App-Revision", "new")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})).want(t, exitFailed, "--timeout of 200ms has passed")
}

func TestDefaultsPaceTheAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var seconds []float64
		silent := transportFunc(func(r *http.Request) (*http.Response, error) {
			seconds = append(seconds, time.Since(began).Seconds())
			<-r.Context().Done()
			return nil, r.Context().Err()
		})
		smokecheckOver(t.Context(), silent, "--revision=new", "http://shop.test/readyz").
			want(t, exitFailed, "in 6 attempts: http://shop.test/readyz gave no answer: --timeout of 5s has passed")
		if want := []float64{0, 15, 30, 45, 60, 75}; !slices.Equal(seconds, want) || time.Since(began) != 80*time.Second {
			t.Errorf("asked at %v and ended after %v, want %v and 80s", seconds, time.Since(began), want)
		}

		for _, interrupt := range []time.Duration{time.Second, 7 * time.Second} { // in a request, in a pause
			ctx, cancel := context.WithTimeout(t.Context(), interrupt)
			began = time.Now()
			smokecheckOver(ctx, silent, "--revision=new", "http://shop.test/readyz").want(t, exitFailed, "interrupt")
			cancel()
			if took := time.Since(began); took != interrupt {
				t.Errorf("interrupted after %v, ended after %v", interrupt, took)
			}
		}
	})
}
