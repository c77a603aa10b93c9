package kube

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// maxValue is Linux's limit on one variable. It also bounds references to references.
const maxValue = 128 << 10

// reference is an escaped dollar sign, or $(NAME).
var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// Env is a container's environment.
type Env struct {
	// Values has the literal ones, and those of the ConfigMaps in the files.
	Values map[string]string
	// Unknown names the variables whose values the files do not give, sorted.
	Unknown []string
	// These are set if envFrom brings in a Secret, or a ConfigMap that the files lack.
	FromSecret, FromOtherConfigMap bool
}

// Incomplete reports whether the container has variables that Values lacks.
func (e Env) Incomplete() bool { return len(e.Unknown) > 0 || e.FromSecret || e.FromOtherConfigMap }

// environment follows the kubelet: envFrom comes first, and each entry of env may
// refer to what came before it. No Secret is read.
func (o *objects) environment(c candidate, lookup func(string) (string, bool)) Env {
	env, unknown := Env{Values: map[string]string{}}, map[string]bool{}
	for _, source := range c.node.get("envFrom").items() {
		ref := source.get("configMapRef")
		data, found := o.configMap(c.pod.namespace, ref)
		env.FromSecret = env.FromSecret || !ref.exists()
		env.FromOtherConfigMap = env.FromOtherConfigMap || ref.exists() && !found
		for key, value := range data {
			env.Values[source.get("prefix").text()+key] = value.text()
		}
	}
	for _, variable := range c.node.get("env").items() {
		name := variable.get("name").text()
		if name == "" || strings.ContainsAny(name, "=\x00") {
			variable.failf("a variable has the name %q: give it one, without an equals sign", name)
		}
		value, known := o.valueFrom(c.pod.namespace, variable.get("valueFrom"))
		if !variable.get("valueFrom").exists() {
			value, known = env.expand(variable.get("value").text(), unknown, lookup)
		}
		if !known {
			value, known = lookup(name)
		}
		if delete(unknown, name); known {
			env.Values[name] = value
		} else {
			delete(env.Values, name)
			unknown[name] = true
		}
	}
	env.Unknown = slices.Sorted(maps.Keys(unknown))
	return env
}

// expand replaces references. One to a variable that is not defined stays as it is.
func (e Env) expand(text string, unknown map[string]bool, lookup func(string) (string, bool)) (expanded string, known bool) {
	known = true
	added := 0
	expanded = reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		name := match[2 : len(match)-1]
		value, found := e.Values[name]
		if !found && !unknown[name] && !e.FromSecret && !e.FromOtherConfigMap {
			return match
		}
		if !found {
			value, found = lookup(name)
		}
		if added += len(value); !found || added > maxValue {
			known = false
			return ""
		}
		return value
	})
	return expanded, known
}

func (o *objects) valueFrom(namespace string, source node) (value string, known bool) {
	if source.get("fieldRef", "fieldPath").text() == "status.podIP" {
		return "0.0.0.0", true // To a probe, listening on the pod's address is the same.
	}
	ref := source.get("configMapKeyRef")
	data, _ := o.configMap(namespace, ref)
	entry, known := data[ref.get("key").text()]
	return entry.text(), known
}

func (o *objects) configMap(namespace string, ref node) (data map[string]node, found bool) {
	for _, object := range slices.Backward(o.configMaps) { // The last one applied counts.
		metadata := object.get("metadata")
		own := metadata.get("namespace").text()
		if ref.exists() && metadata.get("name").text() == ref.get("name").text() && (own == namespace || own == "" || namespace == "") {
			return object.get("data").fields(), true
		}
	}
	return nil, false
}
