package main

import (
	"testing"

	"github.com/readyfx/readyfx/lifecycle/drill"
)

func TestManifest(t *testing.T) {
	drill.Manifest(t, app, []string{"../../../deploy/kubernetes.yaml"})
}
