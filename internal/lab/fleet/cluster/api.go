package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	callTimeout = 2 * time.Minute
	// patience bounds each wait. It is above the kubelet's longest backoff.
	patience = 8 * time.Minute
)

var (
	errNotFound = errors.New("not found")
	// errRefused is for a call that has had no effect, and would have none if it were repeated.
	errRefused = errors.New("refused")
)

// An api is a cluster's API server.
type api struct {
	client *http.Client
	url    string
}

// connect reads the one file. client-go's usual loader would fall back to other configurations.
func connect(ctx context.Context, kubeconfig string) (api, error) {
	file, err := clientcmd.LoadFromFile(kubeconfig)
	if err == nil {
		err = clientcmd.ResolveLocalPaths(file)
	}
	if err != nil {
		return api{}, fmt.Errorf("reading -kubeconfig: %w", err)
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return api{}, fmt.Errorf("%s names no usable cluster as its current-context: %w", kubeconfig, err)
	}
	config.Timeout = callTimeout
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return api{}, fmt.Errorf("%s: %w", kubeconfig, err)
	}
	a := api{client, strings.TrimSuffix(config.Host, "/")}
	var server version.Info
	if _, err := a.call(ctx, http.MethodGet, "/version", nil, &server); err != nil {
		return api{}, fmt.Errorf("the cluster of %s does not answer: %w", kubeconfig, err)
	}
	log.Printf("using the context %s, with Kubernetes %s", file.CurrentContext, server.GitVersion)
	return a, nil
}

// call sends in and decodes the reply into out, both as JSON. Either may be nil.
func (a api) call(ctx context.Context, method, path string, in, out any) (http.Header, error) {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, a.url+path, &body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/json-patch+json")
	}
	resp, err := a.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode == http.StatusNotFound:
		err = fmt.Errorf("%s %s: %w", method, path, errNotFound)
	case resp.StatusCode >= http.StatusMultipleChoices:
		text, _ := io.ReadAll(io.LimitReader(resp.Body, 2<<10)) // The status says enough without it.
		err = fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, text)
		if resp.StatusCode < http.StatusInternalServerError && resp.StatusCode != http.StatusTooManyRequests {
			err = fmt.Errorf("%w: %w", errRefused, err)
		}
	case out != nil:
		err = json.NewDecoder(resp.Body).Decode(out)
	}
	return resp.Header, err
}

// inNamespace creates a namespace for use, and removes it afterwards, also when ctx has ended.
// It enforces the Pod Security level "restricted", so each replay shows that the manifest passes.
func (a api) inNamespace(ctx context.Context, use func(namespace) error) (err error) {
	// The name is chosen here, so that it is known even if the server's reply is lost.
	ns := namespace{a, "readyfx-replay-" + strings.ToLower(rand.Text()[:12])}
	// An interrupt during either call must not leave the namespace behind.
	lasting := context.WithoutCancel(ctx)
	_, err = a.call(lasting, http.MethodPost, "/api/v1/namespaces", core.Namespace{ObjectMeta: meta.ObjectMeta{
		Name: ns.name, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}, nil)
	if errors.Is(err, errRefused) {
		return err
	}
	defer func() { err = errors.Join(err, ns.remove(lasting)) }()
	if err != nil {
		return err
	}
	return use(ns)
}

// A namespace is the only part of the cluster that a replay can reach.
type namespace struct {
	api  api
	name string
}

// path returns the path of a resource, such as "pods", in an API group, such as "api/v1".
func (ns namespace) path(group, resource string) string {
	return "/" + group + "/namespaces/" + ns.name + "/" + resource
}

// create fills object with what the cluster made of it.
func (ns namespace) create(ctx context.Context, group, resource string, object any) error {
	_, err := ns.api.call(ctx, http.MethodPost, ns.path(group, resource), object, object)
	return err
}

func (ns namespace) pods(ctx context.Context) ([]core.Pod, error) {
	var list core.PodList
	_, err := ns.api.call(ctx, http.MethodGet, ns.path("api/v1", "pods"), nil, &list)
	return list.Items, err
}

// callPod reaches a pod's port through the API server.
func (ns namespace) callPod(ctx context.Context, pod string, port int, method, path string, in, out any) (http.Header, error) {
	return ns.api.call(ctx, method, ns.path("api/v1", fmt.Sprintf("pods/%s:%d/proxy%s", pod, port, path)), in, out)
}

// remove outlasts trouble with the API server, which may be the very reason that the replay has failed.
func (ns namespace) remove(ctx context.Context) error {
	log.Printf("removing the namespace %s", ns.name)
	var last error
	method := http.MethodDelete
	err := wait.PollUntilContextTimeout(ctx, time.Second, patience, true, func(ctx context.Context) (bool, error) {
		switch _, last = ns.api.call(ctx, method, "/api/v1/namespaces/"+ns.name, nil, nil); {
		case last == nil:
			method = http.MethodGet // The cluster has accepted the order, and takes a while over it.
		case errors.Is(last, errRefused):
			return false, last
		}
		return errors.Is(last, errNotFound), nil
	})
	if err != nil {
		return fmt.Errorf("the namespace %s may be left, so delete it with kubectl: %w", ns.name, cmp.Or(last, err))
	}
	return nil
}
