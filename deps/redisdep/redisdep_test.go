package redisdep_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/internal/watch"
)

func wantRefusal[T any](t *testing.T, driver deps.Driver[T], part string) {
	t.Helper()
	_, err := driver.New()
	if !watch.IsMisconfigured(err) || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want Misconfigured with %q", err, part)
	}
	if text := err.Error(); strings.Contains(text, "hunter2") || strings.Contains(text, "s3cret") {
		t.Errorf("the password shows in: %s", text)
	}
}

func TestNewRefusesABadAddress(t *testing.T) {
	for name, c := range map[string]struct{ url, want string }{
		"empty":             {" \n", "empty"},
		"no host":           {"redis://:hunter2@/0", "no host"},
		"port alone":        {"redis://:1", "no host"},
		"no scheme":         {"app:hunter2@cache.invalid", "redis://"},
		"slash in password": {"redis://app:hunter2/s3cret@cache.invalid", "percent-encode"},
		"hash in password":  {"redis://cache.invalid:1#s3cret@cache.invalid", "percent-encode"},
		"& in password":     {"redis://cache.invalid?password=hunter2&s3cret", "percent-encode"},
		"port too high":     {"redis://cache.invalid:70000", "65535"},
		"unknown option":    {"redis://app:hunter2@cache.invalid?pool=1", "pool"},
	} {
		t.Run(name, func(t *testing.T) {
			wantRefusal(t, redisdep.Driver(c.url), c.want)
			wantRefusal(t, redisdep.ClusterDriver(c.url), c.want)
			wantRefusal(t, redisdep.SentinelDriver(c.url), c.want)
		})
	}
}

func TestNewRefusesOptionsThatCannotWork(t *testing.T) {
	const url = "redis://cache.invalid"
	wantRefusal(t, redisdep.Driver(url, func(o *redis.Options) { o.Addr = "" }), "empty")
	wantRefusal(t, redisdep.ClusterDriver(url, func(o *redis.ClusterOptions) { o.Addrs = nil }), "empty")
	wantRefusal(t, redisdep.ClusterDriver(url, func(o *redis.ClusterOptions) { o.Addrs = append(o.Addrs, "") }), "address 2 of 2")
	wantRefusal(t, redisdep.ClusterDriver(url+"?addr=:7000"), "addr")
	wantRefusal(t, redisdep.SentinelDriver(url), "master_name")
	wantRefusal(t, redisdep.SentinelDriver(url+"?master_name=m&route_randomly=true"), "ProvidedCluster")
	wantRefusal(t, redisdep.SentinelDriver(url+"?master_name=m", func(o *redis.FailoverOptions) { o.SentinelAddrs[0] = ":1" }), "address 1 of 1")
}

// reply is an error from the server.
type reply string

func (r reply) Error() string { return string(r) }
func (reply) RedisError()     {}

func TestBenign(t *testing.T) {
	benign := redisdep.Driver("").Benign
	for _, err := range []error{
		redis.Nil, redis.TxFailedErr, reply("ERR syntax error"), fmt.Errorf("loading the cart: %w", redis.Nil),
		errors.New("the cart is empty"), reply("MISCONF cannot save"), reply("READONLY replica"), reply("OOM command not allowed"),
	} {
		if !benign(err) {
			t.Errorf("%v is not benign", err)
		}
	}
	for _, err := range []error{
		io.EOF, context.DeadlineExceeded, redis.ErrClosed, redis.ErrPoolTimeout, &net.OpError{Op: "dial", Err: errors.New("refused")},
		reply("LOADING the dataset"), reply("NOAUTH required"), reply("BUSY with a script"),
		reply("CLUSTERDOWN no quorum"), reply("ERR max number of clients reached"),
	} {
		if benign(err) {
			t.Errorf("%v is benign", err)
		}
	}
}
