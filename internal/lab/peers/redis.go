package main

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps/redisdep"
)

func measureRedis(l *lab) {
	addr := l.startRedis()
	plainClient := redis.NewClient(&redis.Options{Addr: addr})
	l.cleanup(func() { plainClient.Close() })
	ctx := context.Background()
	must(plainClient.Set(ctx, "key", "value", 0).Err())
	compareRPC(l, "A Redis `GET`", plainClient, redisdep.Driver("redis://"+addr), func(client *redis.Client) error {
		return client.Get(ctx, "key").Err()
	})
}

// startRedis starts a redis-server that stops with the section, and returns its address.
func (l *lab) startRedis() string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	addr := free.Addr().(*net.TCPAddr)
	must(free.Close())
	server := exec.Command("redis-server", "--bind", "127.0.0.1", "--port", strconv.Itoa(addr.Port), "--save", "")
	if err := server.Start(); err != nil {
		must(fmt.Errorf("%w: on Debian, apt-get install redis-server", err))
	}
	l.cleanup(func() {
		must(server.Process.Kill())
		_ = server.Wait() // It reports the kill.
	})
	await("redis-server to listen", func() bool {
		conn, err := net.Dial("tcp", addr.String())
		return err == nil && conn.Close() == nil
	})
	return addr.String()
}
