package amqpdep_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/fx"
	"go.uber.org/goleak"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/amqpdep"
	"github.com/readyfx/readyfx/lifecycle"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestAConnectionMustBeDeclared(t *testing.T) {
	app := fx.New(fx.NopLogger, lifecycle.Module(lifecycle.Config{}),
		fx.Provide(func() *amqp.Connection { return new(amqp.Connection) }), fx.Invoke(func(*amqp.Connection) {}))
	err := app.Start(t.Context())
	if !strings.Contains(fmt.Sprint(err), "is not a declared dependency") {
		t.Errorf("the start returned %v, and the stop %v", err, app.Stop(t.Context()))
	}
}

func TestAskingForTheBareConnectionSaysThatOnlyTheHandleReconnects(t *testing.T) {
	driver := amqpdep.Driver("amqp://127.0.0.1:1")
	err := fx.New(fx.NopLogger, lifecycle.Module(lifecycle.Config{}), deps.Critical("broker", time.Second, driver), fx.Invoke(func(*amqp.Connection) {})).Err()
	if text := fmt.Sprint(err); !strings.Contains(text, "Handle, which dials again") || !strings.Contains(text, "never replaced") {
		t.Errorf("got %v", err)
	}
}
