//go:build long

package providers

import (
	"context"
	"os"
	"time"

	flagd "github.com/open-feature/go-sdk-contrib/providers/flagd/pkg"
	"github.com/open-feature/go-sdk-contrib/providers/ofrep"
	"github.com/open-feature/go-sdk/openfeature"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/readyfx/readyfx/flags"
)

// The wiring that docs/flags.md recommends.

func flagdRPC(host string, port uint16) flags.Config {
	return flags.Config{
		Pins: pins,
		Provider: func(ctx context.Context) (openfeature.FeatureProvider, error) {
			provider, err := flagd.NewProvider(flagd.WithRPCResolver(), flagd.WithHost(host), flagd.WithPort(port),
				flagd.WithRetryGracePeriod(1))
			if err == nil { // its first Shutdown can leave the socket open
				context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, provider.Shutdown) })
			}
			return provider, err
		},
	}
}

func flagdInProcess(host string, port uint16, creds credentials.TransportCredentials, pingEvery time.Duration) flags.Config {
	redial := grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: 20 * time.Second}
	redial.Backoff.MaxDelay = 5 * time.Second
	ping := keepalive.ClientParameters{Time: pingEvery, Timeout: 5 * time.Second}
	dial := []grpc.DialOption{grpc.WithTransportCredentials(creds), grpc.WithConnectParams(redial), grpc.WithKeepaliveParams(ping)}
	return flags.Config{
		Pins: pins, Timeout: -1, RetriesInit: true,
		Provider: func(context.Context) (openfeature.FeatureProvider, error) {
			return flagd.NewProvider(flagd.WithInProcessResolver(), flagd.WithHost(host), flagd.WithPort(port),
				flagd.WithGrpcDialOptionsOverride(dial))
		},
	}
}

func flagdFile(path string) flags.Config {
	return flags.Config{
		Pins: pins, Timeout: -1, RetriesInit: true,
		Provider: func(context.Context) (openfeature.FeatureProvider, error) {
			if _, err := os.Stat(path); err != nil {
				return nil, err // flagd does not wait for a missing file
			}
			return flagd.NewProvider(flagd.WithFileResolver(), flagd.WithOfflineFilePath(path))
		},
	}
}

func remoteEvaluation(baseURL string) flags.Config {
	return flags.Config{
		Pins: pins,
		Provider: func(ctx context.Context) (openfeature.FeatureProvider, error) {
			return ofrep.NewProvider(baseURL, ofrep.WithClient(flags.HTTPClient(ctx))), nil
		},
	}
}
