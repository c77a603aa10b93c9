package kube

import (
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// These are Kubernetes' defaults.
const (
	defaultGrace            = 30 * time.Second
	defaultPeriod           = 10 * time.Second
	defaultFailureThreshold = 3
)

func (c candidate) read(env Env) *Container {
	spec := c.pod.template.get("spec")
	container := &Container{
		At: c.node.at(), Workload: c.pod.workload, Name: c.name(), Guessed: c.guessed, Env: env,
		Args:  append(c.node.get("command").texts(), c.node.get("args").texts()...),
		Ports: c.ports(), OtherPorts: map[int]string{}, HostNetwork: spec.get("hostNetwork").isTrue(),
		Startup: c.probe("startupProbe"), Liveness: c.probe("livenessProbe"), Readiness: c.probe("readinessProbe"),
		Grace:   *cmp.Or(graceOf(spec), &Grace{At: spec.at(), Period: defaultGrace, IsDefault: true}),
		PreStop: preStopOf(c.node.get("lifecycle", "preStop"), env), HasReadinessGates: len(spec.get("readinessGates").items()) > 0,
	}
	for _, other := range c.pod.running() {
		if other.name() != container.Name {
			for _, port := range other.ports() {
				container.OtherPorts[port] = other.name()
			}
		}
	}
	if c.node.exists() {
		if found := find(c.node.value, func(n *yaml.Node) bool { return helmAction.MatchString(n.Value) }); found != nil {
			c.node.child("", found.Line, found).failf("%v", errTemplate)
		}
	}
	return container
}

func (c candidate) ports() (ports []int) {
	for _, port := range c.node.get("ports").items() {
		ports = append(ports, port.get("containerPort").number())
	}
	return ports
}

func graceOf(owner node) *Grace {
	field := owner.get("terminationGracePeriodSeconds")
	if !field.exists() {
		return nil
	}
	return &Grace{At: field.at(), Period: field.seconds()}
}

func (c candidate) probe(field string) *Probe {
	n := c.node.get(field)
	if !n.exists() {
		return nil
	}
	p := &Probe{
		At: n.at(), Field: field, Grace: graceOf(n), InitialDelay: n.get("initialDelaySeconds").seconds(),
		// The API server takes a zero for a field that is left out.
		Period:           cmp.Or(n.get("periodSeconds").seconds(), defaultPeriod),
		FailureThreshold: cmp.Or(n.get("failureThreshold").number(), defaultFailureThreshold),
	}
	actions := 0
	for _, action := range []Action{HTTPGet, TCPSocket, GRPC, Exec} {
		if n.get(string(action)).exists() {
			p.Action, actions = action, actions+1
		}
	}
	switch {
	case actions != 1:
		n.failf("%s has %d actions: give it one of httpGet, grpc, tcpSocket and exec", field, actions)
	case p.Action == Exec:
		readCommand(p, n.get("exec", "command"))
	default:
		c.readAction(p, n.get(string(p.Action)))
	}
	return p
}

// fetchesURL matches curl or wget of a loopback address, alone or as the whole of a shell's script.
var fetchesURL = regexp.MustCompile(`^(?:\S*sh -\w*c )?(?:\S*/)?(?:curl|wget) [^|&;\n]*?(?:localhost|127\.0\.0\.1):(\d+)(/[^\s"'|&;]*)[^|&;\n]*\s*$`)

func readCommand(p *Probe, command node) {
	if found := fetchesURL.FindStringSubmatch(strings.Join(command.texts(), " ")); found != nil {
		p.Port, _ = strconv.Atoi(found[1]) // One that is too large is nobody's port.
		p.Target, p.TargetAt = requestPath(found[2]), command.at()
	}
}

func (c candidate) readAction(p *Probe, action node) {
	host, port, scheme, target := action.get("host"), action.get("port"), action.get("scheme"), action.get("path")
	p.Target = requestPath(target.text())
	if p.Action == GRPC {
		scheme, target = action.get("mode"), action.get("service")
		p.Target = target.text()
	}
	p.Host, p.TLS = host.text(), strings.EqualFold(scheme.text(), "HTTPS") || scheme.text() == "TLS"
	p.HostAt, p.PortAt, p.TLSAt, p.TargetAt = host.at(), port.at(), scheme.at(), target.at()

	switch name := port.text(); {
	case name == "" || name == "0":
		port.failf("%s has no port: give it one", p.Field)
	case port.value.ShortTag() != "!!str" || digits.MatchString(name) || placeholder.MatchString(name):
		p.Port = port.number()
	case p.Action == GRPC:
		port.failf("%s names its port %q, which the API server refuses in a grpc probe: write the number", p.Field, name)
	default:
		p.PortName = name
		for _, declared := range c.node.get("ports").items() {
			if declared.get("name").text() == name {
				p.Port = declared.get("containerPort").number()
			}
		}
	}
}

// requestPath returns the path that a server sees. The kubelet parses the field as
// a URL, and sends it as it is if that fails.
func requestPath(field string) string {
	if parsed, err := url.Parse(field); err == nil {
		field = parsed.Path
	}
	return "/" + strings.TrimPrefix(field, "/")
}
