package natsdep_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/internal/watch"
)

func TestNewRefusesABadAddressOrOption(t *testing.T) {
	for name, c := range map[string]struct {
		url, want string
		option    nats.Option
	}{
		"empty":             {url: " , ", want: "empty"},
		"no host":           {url: "nats://:1", want: "no host"},
		"wrong scheme":      {url: "amqp://app:hunter2@bus.invalid", want: "nats://"},
		"slash in password": {url: "nats://app:hunter2/s3cret@bus.invalid", want: "percent-encode"},
		"comma in password": {url: "nats://app:hunter2,s3cret@bus.invalid", want: "percent-encode"},
		"missing file":      {url: "bus.invalid", want: "ca.pem", option: nats.RootCAs(filepath.Join(t.TempDir(), "ca.pem"))},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := natsdep.Driver(c.url, c.option).New()
			if !watch.IsMisconfigured(err) || !strings.Contains(err.Error(), c.want) {
				t.Fatalf("got %v, want Misconfigured with %q", err, c.want)
			}
			if text := err.Error(); strings.Contains(text, "hunter2") || strings.Contains(text, "s3cret") {
				t.Errorf("the password shows in: %s", text)
			}
		})
	}
}

func TestOnlyFaultsOfTheConnectionCountAgainstTheCircuit(t *testing.T) {
	for err, want := range map[error]bool{
		nats.ErrTimeout:                                        false,
		nats.ErrReconnectBufExceeded:                           false,
		nats.ErrConnectionClosed:                               false,
		context.DeadlineExceeded:                               false,
		&net.OpError{Op: "write", Err: os.ErrDeadlineExceeded}: false,

		nats.ErrNoResponders:                 true,
		jetstream.ErrNoStreamResponse:        true,
		jetstream.ErrJetStreamNotEnabled:     true,
		errors.New("the order has no items"): true,
	} {
		if got := natsdep.Driver("").Benign(fmt.Errorf("announcing: %w", err)); got != want {
			t.Errorf("%v: benign is %v, want %v", err, got, want)
		}
	}
}

func TestOptionsThatCanEndWorkAreTheLibrarys(t *testing.T) {
	driver := natsdep.Driver("bus.invalid")
	conn, err := driver.New()
	if err != nil {
		t.Fatal(err)
	}
	limits := func(o nats.Options) string {
		return fmt.Sprint(o.PingInterval, o.MaxPingsOut, o.FlusherTimeout, o.Timeout, o.DrainTimeout, o.ReconnectBufSize)
	}
	if got, want := limits(conn.Opts), limits(nats.GetDefaultOptions()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if err := driver.Close(t.Context(), conn); err != nil {
		t.Error(err)
	}
}
