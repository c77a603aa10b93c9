package testhooks

import "time"

// Port is one of the library's listeners, named by the setting that opens it.
type Port string

// These are the library's listeners.
const (
	ProbePort  Port = "lifecycle.Config.Addr"
	AdminPort  Port = "admin.Config.Addr"
	HealthPort Port = "grpchealth.Config.Addr"
)

// HealthServer is the name under which grpchealth.Register attaches itself.
const HealthServer = "gRPC health"

// Serves is in the group "readyfx.serves" if the application has a lifecycle.Serve.
// That tells so without a call to the handler's constructors.
type Serves struct{}

// An Inspector is told how the application is configured, before the TestHooks
// change that. Its methods are called inside fx.New.
type Inspector interface {
	TestHooks
	// SetAddr gives the configured address of a port that has one.
	SetAddr(port Port, addr string)
	// SetService gives a function that describes the service, as far as it has been
	// built by then. That function calls lifecycle.Config.Server.
	SetService(describe func() Service)
}

// Service describes a lifecycle.Service that has not started.
type Service struct {
	LivePath, ReadyPath string
	// DrainDelay is zero for none. FittedDelay is what fx.StopTimeout leaves of it.
	DrainDelay, FittedDelay time.Duration
	// AdjustsServer is set if there is a Config.Server. The other two say what it turned on.
	AdjustsServer, TLS, UnencryptedHTTP2 bool
	// Wraps is set once Service.Wrap has been used.
	Wraps bool
	// Attached names the servers given to Service.Attach.
	Attached []string
	// HasStartHooks is set if the application has an OnStart hook of its own.
	HasStartHooks bool
}
