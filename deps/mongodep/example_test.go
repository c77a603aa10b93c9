package mongodep_test

import (
	"fmt"
	"os"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/mongodep"
	"github.com/readyfx/readyfx/lifecycle"
)

// The start waits for a primary, and constructors may ask for the *mongo.Client.
func ExampleDriver() {
	fx.New(
		lifecycle.Module(lifecycle.Config{Addr: ":8080"}),
		deps.Critical("db", 10*time.Second, mongodep.Driver(os.Getenv("MONGODB_URI"), options.Client().SetAppName("orders"))),
	).Run()
}

// The service keeps its own constructor, and closes the client itself.
func ExampleProvided() {
	fx.New(
		lifecycle.Module(lifecycle.Config{Addr: ":8080"}),
		fx.Provide(func(lc fx.Lifecycle) (*mongo.Client, error) {
			client, err := mongo.Connect(options.Client().ApplyURI("mongodb://db/?replicaSet=shop"))
			if err != nil {
				return nil, err
			}
			lc.Append(fx.StopHook(client.Disconnect))
			return client, nil
		}),
		deps.Critical("db", 10*time.Second, mongodep.Provided()),
	).Run()
}

// A faulty address is refused before any dial, and the error does not quote it.
func ExampleDriver_misconfigured() {
	_, err := mongodep.Driver("app:secret@db/shop").New()
	fmt.Println(err)
	// Output: mongodb: the address must start with mongodb:// or mongodb+srv://
}
