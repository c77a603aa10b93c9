package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/readyfx/readyfx/internal/lab/fleet/load"
)

// A fleet is one wiring's Deployment and Service, with a pod of backends, and what was seen of them.
type fleet struct {
	wiring   string
	ns       namespace
	manifest *manifest
	password string

	backends core.Pod
	pods     []core.Pod // They are as last seen, like backends.
	restarts map[types.UID]int

	loadBegan time.Time
	samples   []sample
	outcome
}

// A sample is how many replicas were serving at a time on the load's clock.
type sample struct {
	at      time.Duration
	serving int
}

// createBackends creates the Service first, since the load goes to its address. A cluster need have no DNS.
func (f *fleet) createBackends(ctx context.Context, images images) error {
	f.password, f.restarts = rand.Text(), map[types.UID]int{}
	service := &f.manifest.service
	if err := f.ns.create(ctx, "api/v1", "services", service); err != nil {
		return err
	}
	target := net.JoinHostPort(service.Spec.ClusterIP, fmt.Sprint(service.Spec.Ports[0].Port))
	f.backends = *f.manifest.backendsPod(images.old, "-target", target, "-postgres", images.postgresDir, "-password", f.password)
	return f.ns.create(ctx, "api/v1", "pods", &f.backends)
}

func (f *fleet) createReplicas(ctx context.Context, image string) error {
	at := func(port string) string { return net.JoinHostPort(f.backends.Status.PodIP, port) }
	c := f.manifest.container()
	c.Image, c.Args = image, []string{
		"-wiring", f.wiring, "-addr", "$(ADDR)", "-broker", "nats://" + at("4222"), "-flags", "http://" + at("8016"),
		"-database", "postgres://shop:" + f.password + "@" + at("5432") + "/postgres?sslmode=disable",
	}
	return errors.Join(
		f.ns.create(ctx, "apis/apps/v1", "deployments", &f.manifest.deployment),
		f.ns.create(ctx, "apis/policy/v1", "poddisruptionbudgets", &f.manifest.disruption),
	)
}

// setImage changes the image and nothing else, as kubectl set image does.
func (f *fleet) setImage(ctx context.Context, image string) error {
	patch := []map[string]string{{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": image}}
	_, err := f.ns.api.call(ctx, http.MethodPatch, f.ns.path("apis/apps/v1", "deployments/"+f.wiring), patch, nil)
	return err
}

// control gives the backends an order.
func (f *fleet) control(ctx context.Context, method, path string, in, out any) error {
	_, err := f.ns.callPod(ctx, f.backends.Name, controlPort, method, path, in, out)
	return err
}

func (f *fleet) startLoad(ctx context.Context, lanes []load.Lane) error {
	err := f.control(ctx, http.MethodPost, "/load", lanes, nil)
	f.loadBegan, f.samples = time.Now(), nil
	return err
}

func (f *fleet) now() time.Duration { return time.Since(f.loadBegan) }

// observe takes the fleet's pods from those of the namespace.
func (f *fleet) observe(all []core.Pod) error {
	f.pods = nil
	for _, pod := range all {
		if pod.Name == f.backends.Name {
			f.backends = pod
		}
		if pod.Labels["app"] != f.wiring {
			continue
		}
		f.pods = append(f.pods, pod)
		status := containerOf(pod)
		f.restarts[pod.UID] = max(f.restarts[pod.UID], int(status.RestartCount))
		if last := status.LastTerminationState.Terminated; last != nil && last.Message != "" {
			f.lastMessage = last.Message
		}
	}
	f.samples = append(f.samples, sample{f.now(), len(f.serving(""))})
	if ended := containerOf(f.backends).State.Terminated; ended != nil {
		return fmt.Errorf("the pod %s has ended: %s %s", f.backends.Name, ended.Reason, ended.Message)
	}
	return nil
}

func (f *fleet) totalRestarts() (total int) {
	for _, count := range f.restarts {
		total += count
	}
	return total
}

// serving returns the pods that are Ready and were not told to stop. If image is given, they must have it.
func (f *fleet) serving(image string) (pods []core.Pod) {
	for _, pod := range f.pods {
		if readySince(pod) != nil && pod.DeletionTimestamp == nil && (image == "" || pod.Spec.Containers[0].Image == image) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// settled reports whether every replica serves with the image, and no other is left.
func (f *fleet) settled(image string) bool {
	return len(f.serving(image)) == replicas && len(f.pods) == replicas
}

// waitingFor says why the fleet's containers are not running, such as an image that is missing.
func (f *fleet) waitingFor() (reasons []error) {
	for _, pod := range append(f.pods, f.backends) {
		if waiting := containerOf(pod).State.Waiting; waiting != nil {
			reasons = append(reasons, fmt.Errorf("%s: %s: %s", pod.Name, waiting.Reason, waiting.Message))
		}
	}
	return reasons
}

func containerOf(pod core.Pod) core.ContainerStatus {
	if len(pod.Status.ContainerStatuses) == 0 {
		return core.ContainerStatus{}
	}
	return pod.Status.ContainerStatuses[0]
}

// readySince is nil for a pod that is not Ready.
func readySince(pod core.Pod) *time.Time {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == core.PodReady && condition.Status == core.ConditionTrue {
			return &condition.LastTransitionTime.Time
		}
	}
	return nil
}
