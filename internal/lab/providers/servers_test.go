//go:build long

package providers

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"buf.build/gen/go/open-feature/flagd/grpc/go/flagd/evaluation/v2/evaluationv2grpc"
	"buf.build/gen/go/open-feature/flagd/grpc/go/flagd/sync/v1/syncv1grpc"
	evaluationv2 "buf.build/gen/go/open-feature/flagd/protocolbuffers/go/flagd/evaluation/v2"
	syncv1 "buf.build/gen/go/open-feature/flagd/protocolbuffers/go/flagd/sync/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/readyfx/readyfx/internal/lab/conformance"
)

// pingEvery is the shortest that a gRPC client accepts.
const pingEvery = 10 * time.Second

// serveFlagd serves flagd's evaluation and sync services, and returns their address.
func serveFlagd(t *testing.T, c *catalog) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	conformance.Must(t, err)
	server := grpc.NewServer(grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingEvery / 2}))
	evaluationv2grpc.RegisterServiceServer(server, evaluationService{catalog: c})
	syncv1grpc.RegisterFlagSyncServiceServer(server, syncService{catalog: c})
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	t.Cleanup(func() {
		server.Stop()
		conformance.Must(t, <-served)
	})
	return listener.Addr().String()
}

type evaluationService struct {
	evaluationv2grpc.UnimplementedServiceServer
	catalog *catalog
}

var errNoSuchFlag = status.Error(codes.NotFound, "FLAG_NOT_FOUND")

func (s evaluationService) ResolveBoolean(_ context.Context, req *evaluationv2.ResolveBooleanRequest) (*evaluationv2.ResolveBooleanResponse, error) {
	switch req.GetFlagKey() {
	case killedFlag:
		return &evaluationv2.ResolveBooleanResponse{Reason: reasons[killedFlag]}, nil
	case staticFlag, targetedFlag:
		return nil, status.Error(codes.InvalidArgument, "TYPE_MISMATCH")
	}
	return nil, errNoSuchFlag
}

func (s evaluationService) ResolveString(_ context.Context, req *evaluationv2.ResolveStringRequest) (*evaluationv2.ResolveStringResponse, error) {
	reason, ok := reasons[req.GetFlagKey()]
	if !ok {
		return nil, errNoSuchFlag
	}
	value, _ := s.catalog.get()
	return &evaluationv2.ResolveStringResponse{Value: &value, Variant: new("live"), Reason: reason}, nil
}

// EventStream tells a new stream nothing of the changes before it.
func (s evaluationService) EventStream(_ *evaluationv2.EventStreamRequest, stream grpc.ServerStreamingServer[evaluationv2.EventStreamResponse]) error {
	update := map[string]any{"type": "update"}
	changes, err := structpb.NewStruct(map[string]any{"flags": map[string]any{staticFlag: update, targetedFlag: update}})
	if err != nil {
		return err
	}
	next := &evaluationv2.EventStreamResponse{Type: "provider_ready"}
	return s.catalog.follow(stream.Context(), func(string) error {
		event := next
		next = &evaluationv2.EventStreamResponse{Type: "configuration_change", Data: changes}
		return stream.Send(event)
	})
}

type syncService struct {
	syncv1grpc.UnimplementedFlagSyncServiceServer
	catalog *catalog
}

func (s syncService) SyncFlags(_ *syncv1.SyncFlagsRequest, stream grpc.ServerStreamingServer[syncv1.SyncFlagsResponse]) error {
	return s.catalog.follow(stream.Context(), func(value string) error {
		return stream.Send(&syncv1.SyncFlagsResponse{FlagConfiguration: definitions(value)})
	})
}

// serveOFREP serves the protocol's evaluation of one flag, and returns its address.
func serveOFREP(t *testing.T, c *catalog) string {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /ofrep/v1/evaluate/flags/{key}", func(w http.ResponseWriter, r *http.Request) {
		key := r.PathValue("key")
		body := map[string]string{"key": key}
		w.Header().Set("Content-Type", "application/json")
		switch key {
		case staticFlag, targetedFlag:
			body["value"], _ = c.get()
			body["reason"], body["variant"] = reasons[key], "live"
		case killedFlag:
			body["reason"] = reasons[key]
		default:
			body["errorCode"] = "FLAG_NOT_FOUND"
			w.WriteHeader(http.StatusNotFound)
		}
		_ = json.NewEncoder(w).Encode(body) // the client may have left
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
