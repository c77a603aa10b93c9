package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode"
)

const defaultDrainDelay = 5 * time.Second

// Config sets up the listener, the probes and the drain. Zero means the
// default, and a negative duration or limit means none.
type Config struct {
	// Addr is the TCP address of the probes and of [Serve]'s handler, such as
	// ":8080". Empty means no listener: put [Service.Wrap] in your own server.
	Addr string
	// LivePath and ReadyPath are the probes' paths: /livez and /readyz.
	LivePath, ReadyPath string
	// Revision is the probes' x-app-revision header, less any control
	// characters: $SERVICE_VERSION, else "dev".
	Revision string
	// DrainDelay is how long the service goes on serving after it has failed
	// readiness: 5s. Behind a polling balancer, use its period times its threshold.
	DrainDelay time.Duration
	// MaxInFlight is how many requests may run at once: no limit. Further ones
	// get 503 and Retry-After. Probes are neither counted nor refused. A request
	// stops counting once it is hijacked or has flushed an event stream, and while
	// its upload is stalled. The limit refuses all routes alike, so it is for the
	// service's own memory and CPU: a dependency's breaker sheds that one's overload.
	MaxInFlight int
	// UnreadyWhenFull also fails readiness while MaxInFlight requests run. It is
	// off, since the replicas of a fleet fill up together.
	UnreadyWhenFull bool
	// AllowUndeclared makes an undeclared client a warning and not an error,
	// while a service migrates.
	AllowUndeclared bool
	// Server adjusts the server of Addr before it listens. It comes with a
	// ReadHeaderTimeout of 10s and an IdleTimeout of 11m. With a TLSConfig, it
	// serves TLS and HTTP/2, to probes as well; for HTTP/2 without TLS, set its
	// Protocols. Middleware put around its Handler sees no probe, and a change to
	// its Addr has no effect. After DrainDelay it is shut down, and a copy of it
	// answers on the same socket for the rest of the stop.
	Server func(*http.Server)
}

// filled returns c with its defaults, and with zero for "none".
func (c Config) filled() Config {
	c.LivePath = cmp.Or(c.LivePath, "/livez")
	c.ReadyPath = cmp.Or(c.ReadyPath, "/readyz")
	c.Revision = cmp.Or(headerText(c.Revision), headerText(os.Getenv("SERVICE_VERSION")), "dev")
	c.DrainDelay = max(cmp.Or(c.DrainDelay, defaultDrainDelay), 0)
	c.MaxInFlight = max(c.MaxInFlight, 0)
	return c
}

// validate checks a filled Config.
func (c Config) validate() error {
	errs := []error{checkProbePath("LivePath", c.LivePath), checkProbePath("ReadyPath", c.ReadyPath)}
	if c.LivePath == c.ReadyPath {
		errs = append(errs, fmt.Errorf("lifecycle.Config.LivePath and ReadyPath are both %q: give each its own, or a drain would fail liveness", c.LivePath))
	}
	if c.Addr != "" {
		if _, _, err := net.SplitHostPort(c.Addr); err != nil {
			errs = append(errs, fmt.Errorf(`lifecycle.Config.Addr %q is not host:port: write it like ":8080" or "127.0.0.1:8080"`, c.Addr))
		}
	}
	return errors.Join(errs...)
}

func checkProbePath(field, path string) error {
	unmatchable := func(r rune) bool { return r == '?' || r == '#' || unicode.IsSpace(r) || unicode.IsControl(r) }
	if !strings.HasPrefix(path, "/") || strings.ContainsFunc(path, unmatchable) {
		return fmt.Errorf(`lifecycle.Config.%s %q is not a URL path: begin it with "/", and leave out spaces, "?" and "#"`, field, path)
	}
	return nil
}

// headerText drops what a header cannot hold, such as the line end or byte
// order mark of a version read from a file.
func headerText(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '\uFEFF' {
			return -1
		}
		return r
	}, text))
}
