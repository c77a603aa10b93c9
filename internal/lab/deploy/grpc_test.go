package deploy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/fx"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/drill"
	"github.com/readyfx/readyfx/lifecycle/grpchealth"
)

func TestTheProbesOfTheGRPCPageFitItsService(t *testing.T) {
	page, err := os.ReadFile("../../../docs/grpc-health.md")
	must(t, err)
	_, spec, _ := strings.Cut(string(page), "```yaml\n")
	spec, _, _ = strings.Cut(spec, "```")
	pod := []byte("apiVersion: v1\nkind: Pod\n" + spec)
	decoder, err := strictDecoder()
	must(t, err)
	must(t, runtime.DecodeInto(decoder, pod, new(corev1.Pod)))

	file := filepath.Join(t.TempDir(), "pod.yaml")
	must(t, os.WriteFile(file, pod, 0o600))
	drill.Manifest(t, func() fx.Option {
		return fx.Options(lifecycle.Module(lifecycle.Config{}), grpchealth.Module(grpchealth.Config{Addr: ":8086"}),
			fx.Invoke(func(s *lifecycle.Service) { grpchealth.Register(grpc.NewServer(), s) }))
	}, []string{file})
}
