package amqpdep_test

import (
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/fx"
	"go.uber.org/goleak"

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
