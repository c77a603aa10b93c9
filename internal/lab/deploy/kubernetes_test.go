package deploy_test

import (
	"maps"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// patience is the least time from a probe's first failure to the kubelet's action.
func patience(probe *corev1.Probe) time.Duration {
	return time.Duration(probe.PeriodSeconds*(probe.FailureThreshold-1)) * time.Second
}

func TestTrafficStaysOffTheAdminPort(t *testing.T) {
	m := readManifest(t)
	traffic := m.env("ADDR")
	if adminAddr := m.env("ADMIN_ADDR"); adminAddr != m.addr("admin") || adminAddr == traffic {
		t.Errorf("ADMIN_ADDR is %q, the admin port %q and ADDR %q", adminAddr, m.addr("admin"), traffic)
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

func TestAReplicaLosesTrafficBeforeItIsRestarted(t *testing.T) {
	c := readManifest(t).container()
	unready := patience(c.ReadinessProbe) + time.Duration(c.ReadinessProbe.PeriodSeconds+c.ReadinessProbe.TimeoutSeconds)*time.Second
	if restart := patience(c.LivenessProbe); restart <= unready {
		t.Errorf("a silent replica may be restarted after %v, and get traffic for %v", restart, unready)
	}
}
