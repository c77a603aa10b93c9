package main

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func measureRedis(l *lab) {
	ctx, addr := context.Background(), servers.Redis(serverOwner{lab: l}).Addr()
	plainClient := func() *redis.Client {
		client := redis.NewClient(&redis.Options{Addr: addr, Username: servers.User, Password: servers.Password})
		l.cleanup(func() { client.Close() })
		return client
	}
	must(plainClient().Set(ctx, "key", "value", 0).Err())
	compareRPC(l, "A Redis `GET`", plainClient, redisdep.Driver(servers.URL("redis", addr)), func(client *redis.Client) error {
		return client.Get(ctx, "key").Err()
	})
}
