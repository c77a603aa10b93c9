package fit

import (
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/readyfx/readyfx/internal/testhooks"
	"github.com/readyfx/readyfx/lifecycle/drill/internal/kube"
)

// passes is from when a probe passes, in a start that succeeds.
type passes int

const (
	unknown    passes = iota
	never             // It has a finding.
	atOnce            // The library's ports open before any dependency is waited for.
	afterStart        // So it is for readiness, and for a server of the application's own.
)

// istioPrefix begins the paths to which Istio's injection rewrites probes.
const istioPrefix = "/app-health/"

var (
	// addressName matches the variables that are likely to say where a service listens,
	// and not those such as OTEL_EXPORTER_OTLP_ENDPOINT.
	addressName = regexp.MustCompile(`(?i)ADDR|LISTEN|BIND|(^|[_.-]|HTTPS?|GRPC)PORT($|[_.-])`)
	// serverName matches those of them that say where another server listens, such as DB_PORT.
	serverName = regexp.MustCompile(`(?i)(^|[_.-])(DB|DATABASE|PG|POSTGRES(QL)?|MYSQL|MONGO(DB)?|REDIS|CACHE|NATS|KAFKA|AMQP|RABBIT(MQ)?|BROKER|SMTP|E?MAIL|VAULT|CONSUL)[_.-]`)
	number     = regexp.MustCompile(`\d+`)
)

// checkProbe finds out what the probe reaches, and checks it against that.
func (c *checker) checkProbe(p *kube.Probe) passes {
	switch {
	case p == nil:
		return unknown
	case p.Action == kube.Exec && p.Port == c.probePort() && c.isProbePath(p.Target):
		return c.checkRole(p, atOnce)
	case p.Action == kube.Exec:
		c.notef(p.At, "%s runs a command, so what it asks is not checked", p.Field)
		return unknown
	case p.Port == 0:
		c.failf(p.PortAt, "%s asks the port named %q, which the container does not declare: add it to ports, or %s", p.Field, p.PortName, c.portRemedy(p))
		return never
	case isLoopback(p.Host) && !c.container.HostNetwork:
		c.failf(p.HostAt, "%s asks host %q, which for the kubelet is the node and not the pod: remove host", p.Field, p.Host)
		return never
	case p.Host != "" && !isLoopback(p.Host):
		c.notef(p.HostAt, "%s asks another host, so it is not checked", p.Field)
		return unknown
	}
	for _, listener := range slices.Sorted(maps.Keys(c.app.Addrs)) {
		if _, port := split(c.app.Addrs[listener]); port == p.Port {
			return c.checkListener(p, listener)
		}
	}
	return c.checkOtherPort(p)
}

// probePort is that of lifecycle.Config.Addr, or zero.
func (c *checker) probePort() int {
	_, port := split(c.app.Addrs[testhooks.ProbePort])
	return port
}

// checkListener checks a probe of one of the library's ports.
func (c *checker) checkListener(p *kube.Probe, listener testhooks.Port) passes {
	addr := c.app.Addrs[listener]
	host, _ := split(addr)
	onProbePort := listener == testhooks.ProbePort
	servesTLS := onProbePort && c.app.TLS
	wrongPort := func(why string) {
		c.failf(p.PortAt, "%s asks port %d, %s, %s: %s", p.Field, p.Port, listener, why, c.portRemedy(p))
	}
	switch {
	case isLoopback(host) && p.Host == "":
		c.failf(p.PortAt, `%s asks port %d at the pod's address, but %s is %q, which is loopback alone: listen on ":%[2]d"`, p.Field, p.Port, listener, addr)
	case p.Action == kube.TCPSocket && p == c.container.Readiness && c.app.DrainDelay > 0:
		c.failf(p.At, "%s only connects, and port %d accepts during the start and the drain too: %s", p.Field, p.Port, c.portRemedy(p))
	case p.Action == kube.TCPSocket:
		return atOnce
	case listener == testhooks.AdminPort:
		wrongPort("the admin port, which has no probes")
	case p.Action == kube.HTTPGet && !onProbePort:
		wrongPort("which speaks gRPC alone")
	case p.Action == kube.GRPC && onProbePort && !c.app.TLS && !c.app.UnencryptedHTTP2:
		wrongPort("which does not speak gRPC")
	case p.TLS && !servesTLS && onProbePort && c.app.AdjustsServer:
		c.notef(p.TLSAt, "%s uses TLS, which lifecycle.Config.Server has not turned on in this test, perhaps for lack of a certificate", p.Field)
		return c.checkPath(p, atOnce)
	case p.TLS && !servesTLS:
		c.failf(p.TLSAt, "%s uses TLS, but port %d serves none: remove this setting", p.Field, p.Port)
	case !p.TLS && servesTLS:
		c.failf(p.TLSAt, "%s uses no TLS, but port %d serves TLS alone: use httpGet with scheme: HTTPS", p.Field, p.Port)
	case p.Action == kube.HTTPGet:
		return c.checkPath(p, atOnce)
	case onProbePort:
		return c.checkOwnServer(p) // gRPC calls are routes there.
	default:
		return c.checkHealthService(p, atOnce)
	}
	return never
}

// checkOtherPort checks a probe of a port that is none of the library's.
func (c *checker) checkOtherPort(p *kube.Probe) passes {
	sidecar := c.container.OtherPorts[p.Port]
	switch {
	case sidecar != "" && !slices.Contains(c.container.Ports, p.Port), strings.HasPrefix(p.Target, istioPrefix):
		c.notef(p.PortAt, "%s asks port %d, a sidecar's, so it is not checked", p.Field, p.Port)
		return unknown
	case c.portMayDiffer(p):
		c.notef(p.PortAt, "port %d of %s is not checked, since arguments or variables that the test lacks may set it: give those with t.Setenv", p.Port, p.Field)
		return c.checkOnAnyPort(p)
	case c.mayHaveOwnServer(p):
		c.notef(p.PortAt, "port %d of %s is not checked, since it may be that of a server of your own", p.Port, p.Field)
		return c.checkOwnServer(p)
	}
	var listening []string
	for listener, addr := range c.app.Addrs {
		listening = append(listening, fmt.Sprintf("%s is %q", listener, addr))
	}
	if c.app.Addrs[testhooks.ProbePort] == "" {
		listening = append(listening, "lifecycle.Config.Addr is empty")
	}
	slices.Sort(listening)
	remedy := c.portRemedy(p)
	if port := c.probePort(); port != 0 && p.PortName != "" && !slices.Contains(c.container.Ports, port) {
		// With only the probe mended, the pod would turn Ready while its Service sent traffic to the wrong port.
		remedy = fmt.Sprintf("change the containerPort named %q to %d", p.PortName, port)
	}
	c.failf(p.PortAt, "%s asks port %d, where the service does not answer (%s): %s", p.Field, p.Port, strings.Join(listening, ", "), remedy)
	return never
}

// mayHaveOwnServer reports whether a server that the library does not know the port of may answer.
func (c *checker) mayHaveOwnServer(p *kube.Probe) bool {
	app := c.app
	asksOurPath := p.Action == kube.HTTPGet && c.isProbePath(p.Target)
	declaresBoth := slices.Contains(c.container.Ports, c.probePort()) && slices.Contains(c.container.Ports, p.Port)
	switch hasAddr := app.Addrs[testhooks.ProbePort] != ""; {
	case app.Serves && !hasAddr: // Its fx.New fails, in a part that the build has not reached.
		return false
	case app.Wraps, app.Partial && declaresBoth:
		return true
	case hasAddr && asksOurPath:
		return false
	case len(app.Attached) > 0:
		return true
	case hasAddr && p.Action == kube.HTTPGet:
		return false
	case asksOurPath: // A hook may call Wrap or Ready, but not without the Service.
		return app.Partial || app.UsesService
	}
	return app.Partial || app.HasStartHooks
}

// portMayDiffer reports whether production may listen on the probe's port, where the test does not.
func (c *checker) portMayDiffer(p *kube.Probe) bool {
	if mentions(c.container.Args, p.Port) {
		return true
	}
	env := c.container.Env
	if port := c.probePort(); p.Action != kube.GRPC && port != 0 {
		if slices.Contains(c.container.Ports, port) && !slices.Contains(c.container.Ports, p.Port) {
			return false
		}
		for name, value := range env.Values {
			if setsAddress(name) && mentions([]string{value}, port) {
				return false
			}
		}
	}
	return env.FromOtherConfigMap || slices.ContainsFunc(env.Unknown, setsAddress)
}

func setsAddress(variable string) bool {
	return addressName.MatchString(variable) && !serverName.MatchString(variable)
}

func mentions(texts []string, port int) bool {
	return slices.Contains(number.FindAllString(strings.Join(texts, " "), -1), strconv.Itoa(port))
}

// portRemedy says what the probe should ask.
func (c *checker) portRemedy(p *kube.Probe) string {
	probePort := c.probePort()
	_, healthPort := split(c.app.Addrs[testhooks.HealthPort])
	switch {
	case healthPort != 0 && (p.Action == kube.GRPC || probePort == 0):
		return fmt.Sprintf("use grpc with port %d and service %s", healthPort, c.wanted(p, livenessService, readinessService))
	case probePort != 0:
		return fmt.Sprintf("use httpGet with port %d and path %s", probePort, c.wanted(p, c.app.LivePath, c.app.ReadyPath))
	}
	return "give lifecycle.Config.Addr a fixed port, and ask that one"
}

// split returns port 0 for an address that has none, or is malformed.
func split(addr string) (host string, port int) {
	host, name, err := net.SplitHostPort(addr)
	if err != nil {
		return "", 0
	}
	port, _ = net.LookupPort("tcp", name) // It is zero on failure.
	return host, port
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
