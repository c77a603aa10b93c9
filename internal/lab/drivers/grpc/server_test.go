//go:build long

// Package grpc_test tests grpcdep on a gRPC server in this process.
package grpc_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func TestMain(m *testing.M) { conformance.Main(m) }

const maxStreams = 4

var (
	certificate, roots = servers.LoopbackCertificate()

	serverTLS = grpc.Creds(credentials.NewServerTLSFromCert(&certificate))
	trusting  = grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots}))
	plaintext = grpc.WithTransportCredentials(insecure.NewCredentials())
	loggedIn  = grpc.WithPerRPCCredentials(token(servers.Password))
)

type token string

func (token) RequireTransportSecurity() bool { return false }

func (t token) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"token": string(t)}, nil
}

// authenticate quotes a wrong token, as careless servers do.
func authenticate(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if got := metadata.ValueFromIncomingContext(ctx, "token"); !slices.Contains(got, servers.Password) {
		return nil, status.Errorf(codes.Unauthenticated, "who is %v?", got)
	}
	return handle(ctx, req)
}

// server keeps its address through a restart.
type server struct {
	pb.UnimplementedTestServiceServer
	t       *testing.T
	addr    string
	options []grpc.ServerOption
	health  *health.Server // nil for a server that has none
	running *grpc.Server
}

func startServer(t *testing.T, health *health.Server, options ...grpc.ServerOption) *server {
	s := &server{t: t, addr: "127.0.0.1:" + strconv.Itoa(servers.SteadyPort(t)), health: health}
	s.options = append(options, grpc.UnaryInterceptor(authenticate), grpc.MaxConcurrentStreams(maxStreams), grpc.MaxRecvMsgSize(1024),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}))
	s.start()
	t.Cleanup(func() { s.running.Stop() })
	return s
}

func (s *server) start() {
	listener, err := net.Listen("tcp", s.addr)
	conformance.Must(s.t, err)
	running := grpc.NewServer(s.options...)
	pb.RegisterTestServiceServer(running, s)
	if s.health != nil {
		grpc_health_v1.RegisterHealthServer(running, s.health)
	}
	s.running = running
	go func() { _ = running.Serve(listener) }() // ends at Stop
}

func (s *server) restart(meanwhile func()) {
	s.running.Stop()
	meanwhile()
	s.start()
}

// UnaryCall answers with the status that it is asked for.
func (*server) UnaryCall(_ context.Context, req *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	return new(pb.SimpleResponse), status.Error(codes.Code(req.GetResponseStatus().GetCode()), "as asked")
}

// FullDuplexCall greets the client, and lasts until it has done sending.
func (*server) FullDuplexCall(stream pb.TestService_FullDuplexCallServer) error {
	if err := stream.Send(new(pb.StreamingOutputCallResponse)); err != nil {
		return err
	}
	if _, err := stream.Recv(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func callFor(code codes.Code) func(context.Context, *grpc.ClientConn) error {
	return func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := pb.NewTestServiceClient(conn).UnaryCall(ctx, &pb.SimpleRequest{ResponseStatus: &pb.EchoStatus{Code: int32(code)}})
		return err
	}
}

// saturate takes every stream that the server allows a connection.
func saturate(t *testing.T, conn *grpc.ClientConn) (finish func() error) {
	var streams []pb.TestService_FullDuplexCallClient
	for range maxStreams {
		stream, err := pb.NewTestServiceClient(conn).FullDuplexCall(t.Context())
		conformance.Must(t, err)
		_, err = stream.Recv()
		conformance.Must(t, err)
		streams = append(streams, stream)
	}
	return func() (failures error) {
		for _, stream := range streams {
			failures = errors.Join(failures, stream.CloseSend())
			if _, err := stream.Recv(); !errors.Is(err, io.EOF) {
				failures = errors.Join(failures, err)
			}
		}
		return failures
	}
}
