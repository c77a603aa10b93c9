package drill_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"
	"google.golang.org/grpc"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/admin"
	"github.com/readyfx/readyfx/lifecycle/drill"
	"github.com/readyfx/readyfx/lifecycle/grpchealth"
)

// report stands in for the test that Manifest fails.
type report struct {
	testing.TB
	failures, notes []string
}

func (r *report) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func (r *report) Logf(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

const fittingReadiness = "readinessProbe: {exec: {command: [ready]}, periodSeconds: 1}"

// checkPod runs Manifest on a pod whose container "shop" goes on with the given lines.
// One that begins with "^" belongs to the pod. It wants a failure on each line that has a
// comment, with the comment's text, and no other. "# note: " wants that in the log.
// Lines that do not mention a readinessProbe get one that always fits.
func checkPod(t *testing.T, app func() fx.Option, lines string) {
	t.Helper()
	text := "kind: Pod\nmetadata: {name: shop}\nspec:\n  containers:\n  - name: shop\n"
	if !strings.Contains(lines, "readinessProbe") {
		text += "    " + fittingReadiness + "\n"
	}
	for line := range strings.Lines(lines) {
		line = strings.TrimLeft(line, "\t")
		if rest, ofPod := strings.CutPrefix(line, "^"); ofPod {
			text += "  " + rest
		} else {
			text += "    " + line
		}
	}
	checkFile(t, app, text)
}

// withPlaceholder returns a driver with which the build goes on.
func (s *server) withPlaceholder() deps.Driver[*conn] {
	driver := s.lazy()
	driver.Placeholder = func() *conn { s.opened.Add(1); return &conn{s} }
	return driver
}

func checkFile(t *testing.T, app func() fx.Option, text string, opts ...drill.ManifestOption) {
	t.Helper()
	file, got := manifestOf(t, app, text, opts...)
	for i, line := range strings.Split(text, "\n") {
		_, want, marked := strings.Cut(line, " # ")
		if !marked {
			continue
		}
		among := &got.failures
		if note, isNote := strings.CutPrefix(want, "note: "); isNote {
			want, among = note, &got.notes
		}
		at := -1
		for j, message := range *among {
			if strings.HasPrefix(message, fmt.Sprintf("%s:%d: ", file, i+1)) && strings.Contains(message, want) {
				at = j
			}
		}
		if at < 0 {
			t.Errorf("line %d lacks %q; got %q", i+1, want, *among)
			continue
		}
		*among = append((*among)[:at], (*among)[at+1:]...)
	}
	for _, failure := range got.failures {
		t.Errorf("false finding: %s", failure)
	}
}

func manifestOf(t *testing.T, app func() fx.Option, text string, opts ...drill.ManifestOption) (file string, got *report) {
	t.Helper()
	file, got = filepath.Join(t.TempDir(), "shop.yaml"), &report{TB: t}
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	drill.Manifest(got, app, []string{file}, opts...)
	return file, got
}

func configured(cfg lifecycle.Config, more ...fx.Option) func() fx.Option {
	return func() fx.Option { return fx.Options(lifecycle.Module(cfg), fx.Options(more...)) }
}

// onAddr listens on $ADDR, by default :8080, and has an admin port.
func onAddr(more ...fx.Option) func() fx.Option {
	return func() fx.Option {
		return configured(lifecycle.Config{Addr: cmp.Or(os.Getenv("ADDR"), ":8080")},
			admin.Module(admin.Config{Addr: ":9090"}), deps.Critical("db", 10*time.Second, new(server).withPlaceholder()),
			fx.Provide(http.NewServeMux), lifecycle.Serve[*http.ServeMux](), fx.Options(more...))()
	}
}

func TestManifestRules(t *testing.T) {
	var (
		wraps      = fx.Invoke(func(s *lifecycle.Service) { s.Wrap(nil) })
		registers  = fx.Invoke(func(s *lifecycle.Service) { grpchealth.Register(grpc.NewServer(), s) })
		hook       = fx.Invoke(func(lc fx.Lifecycle) { lc.Append(fx.StartHook(func() {})) })
		wrapsLate  = fx.Invoke(func(lc fx.Lifecycle, s *lifecycle.Service) { lc.Append(fx.StartHook(func() { s.Wrap(nil) })) })
		healthPort = grpchealth.Module(grpchealth.Config{Addr: ":8086"})
		slowStart  = fx.StartTimeout(time.Minute)
		eager      = fx.Options(
			deps.Critical("a", 30*time.Second, new(server).dialled(), deps.Eager(), deps.Named()),
			deps.Critical("b", 20*time.Second, new(server).dialled(), deps.Eager(), deps.Named(), deps.After("a")),
			deps.Critical("c", 40*time.Second, new(server).dialled(), deps.Eager(), deps.Named()))
		withTLS = func(s *http.Server) { s.TLSConfig = new(tls.Config) }
	)
	for name, tc := range map[string]struct {
		app   func() fx.Option
		lines string
	}{
		"fits": {onAddr(), `
			ports: [{name: http, containerPort: 8080}]
			startupProbe: {httpGet: {path: livez, port: http}, periodSeconds: 1}
			livenessProbe: {httpGet: {path: "/livez?verbose=1#x", port: 8080, scheme: HTTP}}
			readinessProbe: {httpGet: {path: /ready%7A, port: http}, periodSeconds: 1, failureThreshold: 5}
			lifecycle: {preStop: {sleep: {seconds: 15}}}`},
		"paths": {onAddr(), `
			startupProbe: {httpGet: {port: 8080}} # asks "/", where the service answers no probe: ask /livez
			livenessProbe:
			  httpGet:
			    port: 8080
			    path: /livez/ # or set lifecycle.Config.LivePath
			readinessProbe: {httpGet: {path: /healthz, port: 8080}} # ask /readyz, or set lifecycle.Config.ReadyPath`},
		"own paths, by fx.Replace": {onAddr(fx.Replace(lifecycle.Config{Addr: "[::]:80", LivePath: "/health", ReadyPath: "/ready"})), `
			startupProbe: {httpGet: {path: /livez, port: 80}} # ask /health
			livenessProbe: {httpGet: {path: /health, port: 80}}`},
		"swapped": {onAddr(), `
			livenessProbe: {httpGet: {path: /readyz, port: 8080}} # which is for readiness
			readinessProbe: {httpGet: {path: /livez, port: 8080}} # which is for liveness`},
		"ports": {onAddr(hook), `
			startupProbe: {httpGet: {path: /livez, port: web}} # the port named "web", which the container does not declare
			livenessProbe:
			  httpGet:
			    path: /livez
			    port: 8081 # use httpGet with port 8080 and path /livez
			readinessProbe: {httpGet: {path: /readyz, port: 9090}} # the admin port`},
		"hosts": {onAddr(), `
			startupProbe: {httpGet: {path: /x, port: 1, host: gateway}} # note: another host
			livenessProbe: {httpGet: {path: /livez, port: 8080, host: localhost}} # is the node`},
		"loopback": {onAddr(), `
			env: [{name: ADDR, value: "127.0.0.1:8080"}]
			startupProbe: {exec: {command: [curl, "localhost:8080/livez"]}}
			livenessProbe: {httpGet: {path: /livez, port: 8080}} # listen on ":8080"`},
		"loopback on the node": {onAddr(), `
			env: [{name: ADDR, value: "localhost:8080"}]
			livenessProbe: {httpGet: {path: /livez, port: 8080, host: 127.0.0.1}}
			^hostNetwork: true`},
		"no TLS": {onAddr(), `livenessProbe: {httpGet: {path: /livez, port: 8080, scheme: HTTPS}} # serves none`},
		"TLS": {configured(lifecycle.Config{Addr: ":8443", Server: withTLS}), `
			startupProbe: {httpGet: {path: /livez, port: 8443, scheme: HTTPS}}
			livenessProbe: {httpGet: {path: /livez, port: 8443}} # scheme: HTTPS`},
		"TLS with a mounted certificate": {configured(lifecycle.Config{Addr: ":8443", Server: func(*http.Server) {}}),
			`livenessProbe: {httpGet: {path: /livez, port: 8443, scheme: HTTPS}} # note: certificate`},
		"tcpSocket": {onAddr(), `
			startupProbe: {tcpSocket: {port: 8081}} # does not answer
			livenessProbe: {tcpSocket: {port: 8080}}
			readinessProbe: {tcpSocket: {port: 8080}} # only connects`},
		"sidecars": {onAddr(), `
			startupProbe: {httpGet: {path: /app-health/shop/startupz, port: 15020}} # note: a sidecar's
			livenessProbe: {httpGet: {path: /healthz, port: 9901}} # note: a sidecar's
			^initContainers: [{name: envoy, restartPolicy: Always, ports: [{containerPort: 9901}]}]`},

		"port from env": {onAddr(), `
			env: [{name: PORT, value: "3000"}, {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}, {name: ADDR, value: "$(IP):$(PORT)"}]
			envFrom: [{configMapRef: {name: elsewhere}}]
			startupProbe: {httpGet: {path: /livez, port: 3000}}
			livenessProbe: {httpGet: {path: /livez, port: 8080}} # does not answer`},
		"port from elsewhere": {onAddr(), `
			env: [{name: ADDR, valueFrom: {configMapKeyRef: {name: elsewhere, key: addr}}}]
			startupProbe: {httpGet: {path: /livez, port: 3000}} # note: t.Setenv
			livenessProbe: {httpGet: {path: /healthz, port: 3000}} # answers no probe`},
		"port from an argument": {onAddr(), `
			args: ["--listen=:3000"]
			livenessProbe: {httpGet: {path: /livez, port: 3000}} # note: arguments`},
		"a secret hides no wrong port": {onAddr(), `
			env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}]
			livenessProbe: {httpGet: {path: /livez, port: 3000}} # does not answer`},

		"secret addresses of other servers": {onAddr(), `
			env: [{name: DB_PORT, valueFrom: &secret {secretKeyRef: {name: a, key: b}}}, {name: REDIS_ADDR, valueFrom: *secret}, {name: PGPORT, valueFrom: *secret}]
			livenessProbe: {httpGet: {path: /livez, port: 3000}} # does not answer`},
		"a declared port outweighs variables from elsewhere": {onAddr(), `
			envFrom: [{configMapRef: {name: elsewhere}}]
			ports: [{containerPort: 8080}, {containerPort: 3000}]
			startupProbe: {httpGet: {path: /livez, port: 3000}} # note: variables that the test lacks
			livenessProbe: {httpGet: {path: /livez, port: 8081}} # does not answer`},
		"a named port with the wrong number": {onAddr(), `
			ports: [{name: http, containerPort: 80}]
			livenessProbe: {httpGet: {path: /livez, port: http}} # change the containerPort named "http" to 8080`},
		"swapped in commands": {onAddr(), `
			startupProbe: {exec: {command: [curl, "localhost:15021/readyz"]}, failureThreshold: 1} # note: runs a command
			livenessProbe: {exec: {command: [/usr/bin/curl, -f, "http://localhost:8080/readyz"]}} # which is for readiness
			readinessProbe: {exec: {command: [sh, -c, "wget -qO- '127.0.0.1:8080/livez?x=1'"]}} # which is for liveness`},
		"commands that do more": {onAddr(), `
			startupProbe: {exec: {command: [/check, "http://localhost:8080/readyz"]}, failureThreshold: 1} # note: runs a command
			livenessProbe: {exec: {command: [sh, -c, "curl localhost:8080/readyz || pidof shop"]}} # note: runs a command`},
		"a variable that only spells port": {onAddr(), `
			env: [{name: OTEL_EXPORTER_OTLP_ENDPOINT, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]
			livenessProbe: {httpGet: {path: /livez, port: 3000}} # does not answer`},
		"Serve with no address, and a secret": {onAddr(fx.Replace(lifecycle.Config{})), `
			env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}]
			livenessProbe: {httpGet: {path: /livez, port: 8080}} # lifecycle.Config.Addr is empty`},
		"Serve with no address, and Eager": {onAddr(fx.Replace(lifecycle.Config{}), eager),
			`startupProbe: {httpGet: {path: /livez, port: 8080}, failureThreshold: 99} # lifecycle.Config.Addr is empty`},

		"gRPC": {configured(lifecycle.Config{}, healthPort, registers, slowStart), `
			startupProbe: {grpc: {port: 8086, service: liveness}}
			livenessProbe: {grpc: {port: 8086, service: liveness}}
			readinessProbe: {grpc: {port: 50051}, periodSeconds: 1}`},
		"gRPC names": {configured(lifecycle.Config{}, healthPort, registers), `
			startupProbe: {grpc: {port: 50051, service: shop.Orders}} # grpchealth does not know
			livenessProbe: {grpc: {port: 8086}} # add service: liveness
			readinessProbe: {grpc: {port: 8086, service: ` + grpchealth.Liveness + `}} # ask ` + grpchealth.Readiness},
		"gRPC and HTTP mixed up": {onAddr(healthPort), `
			startupProbe: {grpc: {port: 8087, service: liveness}} # use grpc with port 8086 and service liveness
			livenessProbe: {grpc: {port: 8080, service: liveness}} # does not speak gRPC
			readinessProbe: {httpGet: {path: /readyz, port: 8086}} # speaks gRPC alone`},
		"gRPC on one port": {configured(lifecycle.Config{}, registers, slowStart),
			`livenessProbe: {grpc: {port: 50051, service: liveness}} # raise failureThreshold to 7, or add a startupProbe`},
		"somebody else's gRPC health": {configured(lifecycle.Config{}, hook), `livenessProbe: {grpc: {port: 50051}} # note: your own`},

		"Wrap": {configured(lifecycle.Config{}, wraps), `
			livenessProbe: {httpGet: {path: /livez, port: 3000}} # note: your own
			readinessProbe: {httpGet: {path: /ready, port: 3000}} # answers no probe`},
		"Wrap beside Addr, in a build that ends early": {onAddr(eager, wraps), `
			ports: [{containerPort: 8080}, {containerPort: 3000}]
			startupProbe: {httpGet: {path: /livez, port: 3000}, failureThreshold: 30} # note: your own
			livenessProbe: {httpGet: {path: /livez, port: 3001}} # does not answer`},
		"an Eager one that is Off": {onAddr(deps.Critical("off", time.Hour, deps.Driver[*broker]{Off: true}, deps.Eager())),
			`startupProbe: {httpGet: {path: /readyz, port: 8080}}`},
		"Wrap, with variables from elsewhere": {configured(lifecycle.Config{}, wraps, slowStart), `
			envFrom: [{configMapRef: {name: elsewhere}}]
			livenessProbe: {httpGet: {path: /livez, port: 3000}} # can kill the container after 20s
			readinessProbe: {httpGet: {path: /ready, port: 3000}} # answers no probe`},
		"gRPC, with variables from elsewhere": {configured(lifecycle.Config{}, registers), `
			envFrom: [{configMapRef: {name: elsewhere}}]
			livenessProbe: {grpc: {port: 50051}} # add service: liveness`},
		"tcpSocket of an own server":             {configured(lifecycle.Config{}, wraps, slowStart), `livenessProbe: {tcpSocket: {port: 3000}}`},
		"tcpSocket of an own server, with Eager": {configured(lifecycle.Config{}, wraps, eager), `livenessProbe: {tcpSocket: {port: 3000}} # 50s for Eager`},
		"Wrap in a hook":                         {configured(lifecycle.Config{}, wrapsLate), `livenessProbe: {httpGet: {path: /livez, port: 3000}}`},
		"worker":                                 {configured(lifecycle.Config{}, hook), `image: worker`},
		"worker with a probe":                    {configured(lifecycle.Config{}, hook), `livenessProbe: {httpGet: {path: /livez, port: 8080}} # lifecycle.Config.Addr is empty`},
		"worker with no delay": {configured(lifecycle.Config{Addr: ":8080", DrainDelay: -1}, hook),
			`readinessProbe: {httpGet: {path: /readyz, port: 8080}}`},

		"worker with a slow readiness probe": {configured(lifecycle.Config{Addr: ":8080"}, hook),
			`readinessProbe: {httpGet: {path: /readyz, port: 8080}} # set DrainDelay to -1`},

		"a startup probe that allows no failure": {onAddr(), `
			startupProbe: {httpGet: {path: /livez, port: 8080}, failureThreshold: 1} # before it listens
			livenessProbe: {httpGet: {path: /livez, port: 8080}, failureThreshold: 1}`},
		"a liveness probe that allows no failure": {onAddr(),
			`livenessProbe: {httpGet: {path: /livez, port: 8080}, failureThreshold: 1} # before it listens`},
		"a Provided one waits after the others": {configured(lifecycle.Config{Addr: ":8080"}, eager,
			fx.Provide(func() *conn { return nil }), deps.Critical("db", 7*time.Second, provided(), deps.Eager())),
			`startupProbe: {httpGet: {path: /readyz, port: 8080}} # 57s for Eager dependencies`},
		"an Eager one that is added": {onAddr(fx.Invoke(func(r *deps.Registry) error {
			_, err := deps.AddCritical(r, "shard", time.Hour, new(server).dialled(), deps.Eager())
			return err
		})), `startupProbe: {httpGet: {path: /readyz, port: 8080}} # 1h0m0s for Eager dependencies`},
		"liveness passes during a long start": {onAddr(slowStart, eager), `livenessProbe: {httpGet: {path: /livez, port: 8080}, periodSeconds: 1}`},
		"startup on readiness": {onAddr(slowStart, eager),
			`startupProbe: {httpGet: {path: /readyz, port: 8080}, failureThreshold: 11} # after 100s, but the start has the fx.StartTimeout of 1m0s and 50s for Eager dependencies: raise failureThreshold to 12`},
		"startup on readiness, long enough": {onAddr(slowStart, eager),
			`startupProbe: {httpGet: {path: /readyz, port: 8080}, initialDelaySeconds: 10, failureThreshold: 11}`},
		"startup covers an own server": {configured(lifecycle.Config{}, wraps, slowStart), `
			startupProbe: {httpGet: {path: /livez, port: 3000}, failureThreshold: 2147483647, periodSeconds: 2147483647}
			livenessProbe: {httpGet: {path: /livez, port: 3000}}`},
		"startup passes before an own server runs": {configured(lifecycle.Config{}, healthPort, registers, slowStart), `
			startupProbe: {grpc: {port: 8086, service: liveness}, failureThreshold: 99}
			livenessProbe: {grpc: {port: 50051, service: liveness}} # can kill the container after 20s`},

		"default readiness": {onAddr(), `readinessProbe: {httpGet: {path: /readyz, port: 8080}, periodSeconds: 0} # up to 30s to act (periodSeconds 10, failureThreshold 3), but DrainDelay is 5s`},
		"a delay that is cut": {configured(lifecycle.Config{Addr: ":8080", DrainDelay: 30 * time.Second}),
			`readinessProbe: {httpGet: {path: /readyz, port: 8080}} # which fx.StopTimeout cuts to 7.375s`},
		"no delay": {configured(lifecycle.Config{DrainDelay: -1}, wraps), `readinessProbe: {httpGet: {path: /readyz, port: 80}} # DrainDelay is 0s`},
		"no delay, in a build that ends early": {onAddr(fx.Replace(lifecycle.Config{Addr: ":8080", DrainDelay: -1}), eager),
			`readinessProbe: {httpGet: {path: /readyz, port: 8080}} # DrainDelay is 0s`},
		"preStop for a delay": {configured(lifecycle.Config{DrainDelay: -1}, wraps), `
			readinessProbe: {httpGet: {path: /readyz, port: 80}}
			lifecycle: {preStop: {sleep: {seconds: 5}}}`},

		"grace": {onAddr(), `
			livenessProbe:
			  httpGet: {path: /livez, port: 8080}
			  terminationGracePeriodSeconds: 20 # the livenessProbe's terminationGracePeriodSeconds of 20
			lifecycle: {preStop: {exec: {command: [/bin/sh, -c, "sleep 16"]}}}
			^terminationGracePeriodSeconds: 30 # plus the preStop sleep of 16s, so SIGKILL can cut the stop short: set it to 31 or more`},
		"no grace": {onAddr(), `^terminationGracePeriodSeconds: 0 # set it to 15 or more`},
	} {
		t.Run(name, func(t *testing.T) { checkPod(t, tc.app, tc.lines) })
	}
}

func TestManifestWantsAReadinessProbeWhereNothingElseHoldsTrafficBack(t *testing.T) {
	const fails, passes = " # has no readinessProbe, so it gets traffic", " # note: has no readinessProbe"
	for name, tc := range map[string]struct {
		app                  func() fx.Option
		container, pod, want string
	}{
		"routes":               {onAddr(), "", "", fails},
		"indented too little":  {onAddr(), "", fittingReadiness, fails},
		"startup on liveness":  {onAddr(), "startupProbe: {httpGet: {path: /livez, port: 8080}}", "", fails},
		"startup on readiness": {onAddr(), "startupProbe: {httpGet: {path: /readyz, port: 8080}}", "", passes},
		"a gate":               {onAddr(), "", "readinessGates: [{conditionType: balancer}]", passes},
		"worker":               {configured(lifecycle.Config{Addr: ":8080"}), "", "", passes},
	} {
		t.Run(name, func(t *testing.T) {
			checkFile(t, tc.app, fmt.Sprintf("kind: Pod\nspec:\n  containers:\n  - name: shop%s\n    %s\n  %s\n", tc.want, tc.container, tc.pod))
		})
	}
}

func TestManifestDoesNotTakeASidecarForTheService(t *testing.T) {
	for probe, want := range map[string]string{
		"exec: {command: [pg_isready]}":        " # so it may be a sidecar: give drill.Container",
		"tcpSocket: {port: 6432}":              " # so it may be a sidecar: give drill.Container",
		"httpGet: {path: /readyz, port: 8080}": "",
	} {
		hook := fx.Invoke(func(lc fx.Lifecycle) { lc.Append(fx.StartHook(func() {})) })
		checkFile(t, onAddr(hook), "kind: Pod\nspec:\n  containers:\n  - name: a\n  - name: b"+want+"\n    readinessProbe: {"+probe+", periodSeconds: 1}\n")
	}
}

func TestManifestChecksEachWorkloadInItsOwnEnvironment(t *testing.T) {
	app := func() fx.Option {
		return configured(lifecycle.Config{Addr: cmp.Or(os.Getenv("ADDR"), ":8080")}, fx.StopTimeout(time.Minute))()
	}
	checkFile(t, app, `
kind: StatefulSet
spec:
  template:
    spec: # the default terminationGracePeriodSeconds of 30 is below the fx.StopTimeout of 1m0s
      containers:
      - {name: shop, env: [{name: ADDR, value: ":3000"}], livenessProbe: {httpGet: {path: /livez, port: 3000}}}
      - {name: proxy, livenessProbe: {httpGet: {path: /other, port: 1}}}
---
kind: DaemonSet
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 60
      containers: [{name: shop, livenessProbe: {httpGet: {path: /livez, port: 8080}}}]
`, drill.Container("shop"))
	if value, set := os.LookupEnv("ADDR"); set && value == ":3000" {
		t.Error("the container's variable is still set")
	}
}

const (
	plainPod      = "kind: Pod\nspec: {containers: [{name: shop}]}"
	podWithSecret = "kind: Pod\nspec: {containers: [{name: shop, " + fittingReadiness + ", env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: a, key: b}}}]}]}"
)

func TestManifestFailsWhatItCannotBuild(t *testing.T) {
	needsToken := func() (lifecycle.Config, error) { return lifecycle.Config{}, errors.New("no token") }
	for want, tc := range map[string]struct {
		app  func() fx.Option
		text string
	}{
		"no workload":         {onAddr(), "kind: Service"},
		"no lifecycle.Module": {func() fx.Option { return fx.Options() }, plainPod},
		"a bug":               {configured(lifecycle.Config{}, fx.Invoke(func() { panic("a bug") })), plainPod},
		"missing type":        {onAddr(fx.Invoke(func(*testing.B) {})), podWithSecret},
		"is not host:port":    {configured(lifecycle.Config{Addr: "8080"}), plainPod},
		"every variable (TOKEN)": {func() fx.Option {
			return fx.Options(lifecycle.Module(lifecycle.Config{}), fx.Decorate(needsToken))
		}, podWithSecret},
		"to point at a copy": {func() fx.Option {
			return fx.Options(lifecycle.ModuleFrom(func([]byte) lifecycle.Config { return lifecycle.Config{} }),
				fx.Provide(func() ([]byte, error) { return os.ReadFile(filepath.Join(t.TempDir(), "mounted.yaml")) }))
		}, plainPod},
		"give this dependency a drill.Stub": {func() fx.Option {
			return fx.Options(lifecycle.ModuleFrom(func(*conn) lifecycle.Config { return lifecycle.Config{} }),
				deps.Critical("vault", time.Hour, new(server).lazy(), deps.Eager()))
		}, plainPod},
	} {
		t.Run(want, func(t *testing.T) {
			if _, got := manifestOf(t, tc.app, tc.text); len(got.failures) != 1 || !strings.Contains(got.failures[0], want) {
				t.Errorf("got %q", got.failures)
			}
		})
	}
	if got := fatalOf(t, func(t testing.TB) { drill.Manifest(t, onAddr(), nil) }); !strings.Contains(got, "no files") {
		t.Errorf("with no files: %q", got)
	}
	if got := fatalOf(t, func(t testing.TB) { drill.Manifest(t, nil, []string{"a"}) }); !strings.Contains(got, "nil function") {
		t.Errorf("with no application: %q", got)
	}
}

func TestManifestExcusesAConstructorThatLacksASecret(t *testing.T) {
	_, got := manifestOf(t, onAddr(fx.Invoke(func() error { return errors.New("no token") })), podWithSecret)
	if len(got.failures) > 0 || !strings.Contains(strings.Join(got.notes, "\n"), "no token") {
		t.Errorf("got failures %q and notes %q", got.failures, got.notes)
	}
}

func TestManifestExcusesWhatOnlyTheContainerHas(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	listens := func(addr string) func() error {
		return func() error { _, err := net.Listen("tcp", addr); return err }
	}
	for name, tc := range map[string]struct {
		constructor func() error
		failures    int
	}{
		"a mounted file":      {func() error { _, err := os.ReadFile(filepath.Join(t.TempDir(), "tls.crt")); return err }, 0},
		"a free port":         {listens(taken.Addr().String()), 0},
		"a malformed address": {listens("8080"), 1},
	} {
		if _, got := manifestOf(t, configured(lifecycle.Config{}, fx.Invoke(tc.constructor)), plainPod); len(got.failures) != tc.failures {
			t.Errorf("%s: got %q", name, got.failures)
		}
	}
}

// Manifest lets a probe of the health port pass during any wait, so that has to be true.
func TestTheHealthPortOpensForAnEagerWaitInAnEarlierModule(t *testing.T) {
	var addr net.Addr
	migrates := func(_ *broker, port *grpchealth.Port) { addr = port.Addr() }
	fxtest.New(t, fx.Module("storage", deps.Critical("events", time.Minute, new(server).dialled(), deps.Eager()), fx.Invoke(migrates)),
		quiet(grpchealth.Module(grpchealth.Config{Addr: "127.0.0.1:0"}))).RequireStart().RequireStop()
	if addr == nil {
		t.Error("the port was closed while fx.New waited")
	}
}

func TestManifestClosesWhatItOpens(t *testing.T) {
	db := new(server)
	var addrs []net.Addr
	app := configured(lifecycle.Config{Addr: ":8080"}, admin.Module(admin.Config{Addr: ":9090"}),
		deps.Critical("db", time.Hour, db.withPlaceholder()),
		deps.Critical("events", time.Hour, new(server).dialled(), deps.Eager()), drill.Stub("events", new(broker)),
		fx.Invoke(func(lc fx.Lifecycle, s *lifecycle.Service, page *admin.Handler, _ *broker) {
			addrs = []net.Addr{s.Addr(), page.Addr()} // An Eager dependency opens them in fx.New.
			lc.Append(fx.StartHook(func(context.Context) { t.Error("the application was started") }))
		}))
	checkFile(t, app, plainPod)
	if db.opened.Load() != 1 || db.closed.Load() != 1 || db.hits.Load() != 0 {
		t.Errorf("db was opened %d times, closed %d and asked %d", db.opened.Load(), db.closed.Load(), db.hits.Load())
	}
	if len(addrs) != 2 {
		t.Fatal("the stub did not let the build go on")
	}
	for _, addr := range addrs {
		listener, err := net.Listen("tcp", addr.String())
		if err != nil {
			t.Fatalf("a port is still open: %v", err)
		}
		listener.Close()
	}
}
