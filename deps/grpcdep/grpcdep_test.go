package grpcdep_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/readyfx/readyfx/deps/grpcdep"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// New neither resolves nor dials, so these targets are only parsed.

func TestGoodTargets(t *testing.T) {
	for _, target := range []string{
		"127.0.0.1:443", "localhost", "[::1]:443", "::1", "dns:///localhost:443", " localhost:443\n",
		"passthrough:///localhost:443", "unix:///run/billing.sock", "unix:billing.sock", "unix-abstract:billing",
	} {
		driver := grpcdep.Driver(target, nil)
		conn, err := driver.New()
		if err == nil {
			err = driver.Close(t.Context(), conn)
		}
		if err != nil {
			t.Errorf("%q: %v", target, err)
		}
	}
}

func TestBadTargets(t *testing.T) {
	for _, target := range []string{
		":443", "dns:///", "dns:///:443", "dns://localhost:443", "passthrough:///:443", "unix://", "localhost:", "localhost:0",
		"localhost:70000", "localhost:1,localhost:2", "https://localhost:443", "app:hunter2@localhost:443",
		"dns:///app:hunter2%zz@localhost",
	} {
		conn, err := grpcdep.Driver(target).New()
		if err == nil {
			conn.Close()
		}
		if err == nil || !strings.Contains(err.Error(), "write host:port") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want the remedy and no secret", target, err)
		}
	}
}

func TestBenign(t *testing.T) {
	benign := grpcdep.Driver("").Benign
	for err, want := range map[error]bool{
		io.EOF:                            true,
		errors.New("the basket is empty"): true,
		context.DeadlineExceeded:          false,
		fmt.Errorf("billing: %w", status.Error(codes.NotFound, "")):      true,
		status.Error(codes.Aborted, ""):                                  true,
		status.Error(codes.Unauthenticated, "expired"):                   true,
		status.Error(codes.Unauthenticated, "per-RPC creds failed"):      false,
		status.Error(codes.ResourceExhausted, "message larger than max"): true,
		status.Error(codes.ResourceExhausted, "slow down"):               false,
		status.Error(codes.Unavailable, ""):                              false,
		status.Error(codes.Internal, ""):                                 false,
		status.Error(codes.Unknown, ""):                                  false,
		status.Error(codes.DeadlineExceeded, ""):                         false,
	} {
		if got := benign(err); got != want {
			t.Errorf("%v: benign is %v", err, got)
		}
	}
}
