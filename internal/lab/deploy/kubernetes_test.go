package deploy_test

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/fx"
	corev1 "k8s.io/api/core/v1"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/admin"
)

// patience is the least time from a probe's first failure to the kubelet's action.
func patience(probe *corev1.Probe) time.Duration {
	return time.Duration(probe.PeriodSeconds*(probe.FailureThreshold-1)) * time.Second
}

func TestTrafficAndProbesStayOffTheAdminPort(t *testing.T) {
	m := readManifest(t)
	traffic, c := m.env("ADDR"), m.container()
	if adminAddr := m.env("ADMIN_ADDR"); adminAddr != m.addr("admin") || adminAddr == traffic {
		t.Errorf("ADMIN_ADDR is %q, the admin port %q and ADDR %q", adminAddr, m.addr("admin"), traffic)
	}
	for _, probe := range []*corev1.Probe{c.StartupProbe, c.LivenessProbe, c.ReadinessProbe} {
		if addr := m.addr(probe.HTTPGet.Port.String()); addr != traffic {
			t.Errorf("%s is asked on %q, want %q", probe.HTTPGet.Path, addr, traffic)
		}
	}
	if ports := m.service.Spec.Ports; len(ports) != 1 || m.addr(ports[0].TargetPort.String()) != traffic {
		t.Errorf("the Service exposes %v, want %q alone", ports, traffic)
	}
}

func TestSelectorsFindThePods(t *testing.T) {
	m := readManifest(t)
	labels := m.deployment.Spec.Template.Labels
	for _, selector := range []map[string]string{
		m.deployment.Spec.Selector.MatchLabels, m.service.Spec.Selector, m.disruption.Spec.Selector.MatchLabels,
	} {
		if !maps.Equal(selector, labels) {
			t.Errorf("%v does not select %v", selector, labels)
		}
	}
}

func TestProbesFollowARealServiceThroughItsPhases(t *testing.T) {
	m := readManifest(t)
	c := m.container()
	var page *admin.Handler
	paused, resume := make(chan struct{}, 2), make(chan struct{})
	pause := func() { paused <- struct{}{}; <-resume }
	app, service := newApp(t, lifecycle.Config{Addr: "127.0.0.1:0", DrainDelay: -1},
		admin.Module(admin.Config{Addr: "127.0.0.1:0"}), fx.Populate(&page),
		fx.Invoke(func(lc fx.Lifecycle) { lc.Append(fx.StartStopHook(pause, pause)) }))
	defer close(resume)

	wantProbes := func(readiness int) {
		t.Helper()
		wantStatus(t, service.Addr(), c.StartupProbe.HTTPGet.Path, http.StatusOK)
		wantStatus(t, service.Addr(), c.LivenessProbe.HTTPGet.Path, http.StatusOK)
		wantStatus(t, service.Addr(), c.ReadinessProbe.HTTPGet.Path, readiness)
		wantStatus(t, page.Addr(), "/metrics", http.StatusOK)
	}
	wantUnreadyDuring := func(step func(*fx.App) error) {
		t.Helper()
		ended := make(chan error, 1)
		go func() { ended <- step(app) }()
		select {
		case <-paused:
		case err := <-ended:
			t.Fatalf("ended before its hook: %v", err)
		}
		wantProbes(http.StatusServiceUnavailable)
		resume <- struct{}{}
		must(t, <-ended)
	}

	wantUnreadyDuring(start)
	wantProbes(http.StatusOK)
	wantUnreadyDuring(stop)
}

func TestTheSlowestStopEndsWithinTheGracePeriod(t *testing.T) {
	m := readManifest(t)
	if m.container().Lifecycle != nil {
		t.Fatal("a preStop hook would use up part of the grace period")
	}
	grace := time.Duration(*m.pod().TerminationGracePeriodSeconds) * time.Second
	synctest.Test(t, func(t *testing.T) {
		released := make(chan struct{})
		defer close(released)
		app, service := newApp(t, lifecycle.Config{},
			fx.Invoke(func(lc fx.Lifecycle) { lc.Append(fx.StopHook(func() { <-released })) }))
		cutOff := make(chan time.Time, 1)
		endless := service.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
			cutOff <- time.Now()
		}))
		must(t, start(app))
		go endless.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil))
		synctest.Wait()

		began := time.Now()
		if err := stop(app); err == nil {
			t.Error("the hung hook was not reported")
		}
		if took := time.Since(began); took >= grace || app.StopTimeout() >= grace {
			t.Errorf("the stop took %v of its %v, but SIGKILL comes after %v", took, app.StopTimeout(), grace)
		}
		if after := (<-cutOff).Sub(began); after != 13750*time.Millisecond {
			t.Errorf("the request was cut off after %v, but docs/deploying.md says 13.75s", after)
		}
	})
}

// Eager holds up fx.New, so nothing listens and the startup probe fails meanwhile.
func TestAFailingStartExplainsItselfBeforeTheKubeletKillsIt(t *testing.T) {
	limit := patience(readManifest(t).container().StartupProbe)
	synctest.Test(t, func(t *testing.T) {
		type database struct{}
		away := deps.Driver[*database]{
			New:   func() (*database, error) { return new(database), nil },
			Check: func(context.Context, *database) error { return errors.New("connection refused") },
		}
		began := time.Now()
		err := fx.New(fx.NopLogger, quiet, lifecycle.Module(lifecycle.Config{}),
			deps.Critical("db", fx.DefaultTimeout, away, deps.Eager()), fx.Invoke(func(*database) {})).Err()
		if took := time.Since(began); err == nil || !strings.Contains(err.Error(), "connection refused") || took >= limit {
			t.Errorf("after %v of the startup probe's %v: %v", took, limit, err)
		}
	})
}

func TestAReplicaLosesTrafficBeforeItIsRestarted(t *testing.T) {
	c := readManifest(t).container()
	unready := patience(c.ReadinessProbe) + time.Duration(c.ReadinessProbe.PeriodSeconds+c.ReadinessProbe.TimeoutSeconds)*time.Second
	if restart := patience(c.LivenessProbe); restart <= unready {
		t.Errorf("a silent replica may be restarted after %v, and get traffic for %v", restart, unready)
	}
}
