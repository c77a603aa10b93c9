package kube

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// templated are the kinds that keep pods running from a spec.template. Rollout is Argo's.
var templated = []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Rollout"}

// objects is what the files hold.
type objects struct {
	pods       []pod
	configMaps []node
	kinds      map[string]bool
	seen       map[*yaml.Node]bool // A list may hold its own alias.
}

type pod struct {
	workload, namespace string
	// template has the pod's metadata and spec.
	template node
}

// candidate is a container that has not been read yet.
type candidate struct {
	pod     pod
	node    node
	guessed bool
}

func (c candidate) name() string { return c.node.get("name").text() }

// Read returns the containers of that name in the files' workloads. If name is empty, it
// returns those that can be the service, which must all have one name. lookup gives
// the values of variables that the files do not. An error has the file, line and remedy.
func Read(names []string, name string, lookup func(string) (string, bool)) ([]*Container, error) {
	all := objects{kinds: map[string]bool{}, seen: map[*yaml.Node]bool{}}
	var files []*file
	for _, name := range names {
		f := &file{name: name}
		documents, err := f.documents()
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			all.add(document, "")
		}
		files = append(files, f)
	}
	chosen, err := all.choose(names, name)
	var containers []*Container
	for _, c := range chosen {
		containers = append(containers, c.read(all.environment(c, lookup)))
	}
	if malformed := problemsOf(files); malformed != nil {
		return nil, malformed
	}
	return containers, err
}

// problemsOf gives each problem once, though a field may have been read often.
func problemsOf(files []*file) error {
	var errs []error
	for _, f := range files {
		for _, err := range f.errs {
			if !slices.ContainsFunc(errs, func(other error) bool { return other.Error() == err.Error() }) {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

// add takes in one object. The items of a list such as DeploymentList have no kind of their own.
func (o *objects) add(object node, impliedKind string) {
	if !object.exists() || object.value.Kind == yaml.ScalarNode || o.seen[object.value] {
		return
	}
	o.seen[object.value] = true
	if object.value.Kind == yaml.SequenceNode {
		for _, item := range object.items() {
			o.add(item, impliedKind)
		}
		return
	}
	kind := cmp.Or(object.get("kind").text(), impliedKind)
	if kind != "" {
		o.kinds[kind] = true
	}
	switch {
	case strings.HasSuffix(kind, "List"):
		o.add(object.get("items"), strings.TrimSuffix(kind, "List"))
	case kind == "ConfigMap":
		o.configMaps = append(o.configMaps, object)
	case kind == "Pod" && !object.get("metadata", "annotations", "helm.sh/hook").exists(): // A hook is a chart's test or chore.
		o.addPod(kind, object, object)
	case slices.Contains(templated, kind):
		o.addPod(kind, object, object.get("spec", "template"))
	}
}

func (o *objects) addPod(kind string, object, template node) {
	if len(template.get("spec", "containers").items()) > 0 {
		metadata := object.get("metadata")
		o.pods = append(o.pods, pod{fmt.Sprintf("%s %q", kind, metadata.get("name").text()), metadata.get("namespace").text(), template})
	}
}

func (o *objects) choose(files []string, name string) ([]candidate, error) {
	if len(o.pods) == 0 {
		return nil, fmt.Errorf("%s: there is no workload with containers, among the kinds %q: pass the rendered file that has the service's Deployment, StatefulSet, DaemonSet or Pod",
			strings.Join(files, ", "), slices.Sorted(maps.Keys(o.kinds)))
	}
	var running, likely []candidate
	for _, p := range o.pods {
		running, likely = append(running, p.running()...), append(likely, p.likely()...)
	}
	if name != "" {
		if named := those(running, func(c candidate) bool { return c.name() == name }); len(named) > 0 {
			return named, nil
		}
		return nil, fmt.Errorf("no container is named %q: give drill.Container one of %s", name, list(running))
	}
	if slices.ContainsFunc(likely, func(c candidate) bool { return c.name() != likely[0].name() }) {
		return nil, fmt.Errorf("several containers could be the service: give drill.Container one of %s", list(likely))
	}
	return likely, nil
}

func (p pod) containers(field string) (containers []candidate) {
	for _, item := range p.template.get("spec", field).items() {
		containers = append(containers, candidate{pod: p, node: item})
	}
	return containers
}

// running returns the containers, and the init containers that stay as sidecars.
func (p pod) running() []candidate {
	stays := func(c candidate) bool { return c.node.get("restartPolicy").text() == "Always" }
	return append(p.containers("containers"), those(p.containers("initContainers"), stays)...)
}

// likely returns the pod's default container, else those that have a probe, else all.
func (p pod) likely() []candidate {
	main := p.template.get("metadata", "annotations", "kubectl.kubernetes.io/default-container").text()
	containers := p.containers("containers")
	if named := those(containers, func(c candidate) bool { return c.name() == main }); len(named) > 0 {
		return named
	}
	probed := those(containers, func(c candidate) bool {
		return c.node.get("startupProbe").exists() || c.node.get("livenessProbe").exists() || c.node.get("readinessProbe").exists()
	})
	if len(probed) == 0 || len(containers) == 1 {
		return containers
	}
	for i := range probed {
		probed[i].guessed = true
	}
	return probed
}

func those(all []candidate, keep func(candidate) bool) []candidate {
	return slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return !keep(c) })
}

func list(candidates []candidate) string {
	var names []string
	for _, c := range candidates {
		names = append(names, fmt.Sprintf("%q (%v)", c.name(), c.node.at()))
	}
	return strings.Join(names, ", ")
}
