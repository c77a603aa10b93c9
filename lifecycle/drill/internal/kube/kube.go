// Package kube reads what rendered Kubernetes files say about running a container:
// its probes, ports, environment and grace period, with Kubernetes' defaults applied
// and the place of each setting. It validates only the fields that it reads.
package kube

import (
	"fmt"
	"time"
)

// Position is a line of a file.
type Position struct {
	File string
	Line int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Container is one container of a workload, with the settings of its pod.
type Container struct {
	At Position
	// Workload is the kind and name of the object, as in `Deployment "shop"`.
	Workload, Name string
	// Guessed is set if it was chosen from several of its pod only because it has probes.
	Guessed bool
	// Args holds the command and its arguments.
	Args []string
	Env  Env
	// Ports are the declared ones. OtherPorts has those of the rest of the pod,
	// each with the name of its container.
	Ports       []int
	OtherPorts  map[int]string
	HostNetwork bool
	// HasReadinessGates is set if something outside the pod has a say in its readiness.
	HasReadinessGates bool
	// A probe is nil if there is none.
	Startup, Liveness, Readiness *Probe
	Grace                        Grace
	// PreStop is nil if there is no such hook.
	PreStop *PreStop
}

func (c *Container) String() string { return fmt.Sprintf("container %q of %s", c.Name, c.Workload) }

// Grace is a terminationGracePeriodSeconds.
type Grace struct {
	At        Position
	Period    time.Duration
	IsDefault bool
}

// PreStop is the hook that runs before SIGTERM, out of the grace period.
type PreStop struct {
	// Sleep is how long it is known to take at least.
	Sleep time.Duration
}

// Action is how a probe asks, by the name of its field.
type Action string

// These are the actions of a probe.
const (
	HTTPGet   Action = "httpGet"
	TCPSocket Action = "tcpSocket"
	GRPC      Action = "grpc"
	Exec      Action = "exec"
)

// Probe is a startup, liveness or readiness probe.
type Probe struct {
	At Position
	// Field is its name in the container, such as "livenessProbe".
	Field  string
	Action Action

	// Host is empty for the pod's address.
	Host string
	// Port is zero if the container declares no port of the name PortName.
	Port     int
	PortName string
	TLS      bool
	// Target is the path that an HTTP server sees, or the name of the gRPC service.
	// A command has a Port and a Target only if it is curl or wget of a loopback address.
	Target string
	// These are the lines of the fields, or of the action for one that is left out.
	HostAt, PortAt, TLSAt, TargetAt Position

	InitialDelay, Period time.Duration
	FailureThreshold     int
	// Grace is nil unless the probe has a grace period of its own.
	Grace *Grace
}
