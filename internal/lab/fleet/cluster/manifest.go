package main

import (
	"errors"
	"fmt"
	"os"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const (
	replicas    = 6
	trafficPort = 8080
	controlPort = 8000 // The backends take their orders here.
)

// A manifest is the shipped one. Every wiring gets its probes, grace period and rollout strategy.
type manifest struct {
	deployment apps.Deployment
	service    core.Service
	disruption policy.PodDisruptionBudget
}

func readManifest(path string) (*manifest, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	m, documents := new(manifest), yaml.NewYAMLToJSONDecoder(file)
	if err := errors.Join(documents.Decode(&m.deployment), documents.Decode(&m.service), documents.Decode(&m.disruption)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// named returns a copy for one wiring's fleet. It asks for little CPU, so that three fleets fit on a small node.
func (m *manifest) named(wiring string) *manifest {
	c := &manifest{*m.deployment.DeepCopy(), *m.service.DeepCopy(), *m.disruption.DeepCopy()}
	labels := map[string]string{"app": wiring}
	c.deployment.Name, c.service.Name, c.disruption.Name = wiring, wiring, wiring
	c.deployment.Spec.Selector.MatchLabels, c.deployment.Spec.Template.Labels = labels, labels
	c.service.Spec.Selector, c.disruption.Spec.Selector.MatchLabels = labels, labels
	c.deployment.Spec.Replicas = new(int32(replicas))
	c.container().Resources.Requests[core.ResourceCPU] = resource.MustParse("20m")
	return c
}

func (m *manifest) container() *core.Container { return &m.deployment.Spec.Template.Spec.Containers[0] }

// backendsPod returns the pod of a fleet's servers and load. A restart would lose the counts, so it has none.
func (m *manifest) backendsPod(image string, args ...string) *core.Pod {
	return &core.Pod{
		ObjectMeta: meta.ObjectMeta{Name: m.deployment.Name + "-backends"},
		Spec: core.PodSpec{
			RestartPolicy:                core.RestartPolicyNever,
			AutomountServiceAccountToken: new(false),
			SecurityContext:              m.deployment.Spec.Template.Spec.SecurityContext,
			Volumes:                      []core.Volume{{Name: "tmp", VolumeSource: core.VolumeSource{EmptyDir: &core.EmptyDirVolumeSource{}}}},
			Containers: []core.Container{{
				Name: "backends", Image: image, Command: []string{"/backends"}, Args: args,
				SecurityContext:          m.container().SecurityContext,
				TerminationMessagePolicy: core.TerminationMessageFallbackToLogsOnError,
				VolumeMounts:             []core.VolumeMount{{Name: "tmp", MountPath: "/tmp"}},
				Resources:                core.ResourceRequirements{Requests: core.ResourceList{core.ResourceCPU: resource.MustParse("100m")}},
				ReadinessProbe: &core.Probe{
					ProbeHandler: core.ProbeHandler{TCPSocket: &core.TCPSocketAction{Port: intstr.FromInt32(controlPort)}}, PeriodSeconds: 2,
					TimeoutSeconds: 5,
				},
			}},
		},
	}
}
