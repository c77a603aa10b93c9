package redisdep

import (
	"fmt"
	"reflect"

	"github.com/redis/go-redis/v9"
)

// This file has what differs between versions of go-redis. It reaches newer fields by name,
// since naming them in code would force a recent version on every service.

// setNewerProbeOptions makes a check's own client log in as the service's does, and keeps it
// from opening a second pool for pipelines.
func setNewerProbeOptions(probe, service *redis.Options) {
	to, from := reflect.ValueOf(probe).Elem(), reflect.ValueOf(service).Elem()
	if field := to.FieldByName("AuthEmptyPassword"); field.IsValid() {
		field.Set(from.FieldByName("AuthEmptyPassword"))
	}
	if field := to.FieldByName("PipelinePoolSize"); field.CanInt() {
		field.SetInt(-1)
	}
}

// retriesAfterOwnDialer reports whether go-redis retries a command when its default dialer keeps
// failing. It stopped in 9.24.
func retriesAfterOwnDialer() bool {
	var minor int
	_, err := fmt.Sscanf(redis.Version(), "9.%d", &minor)
	return err == nil && minor < 24
}

// idlePipelineConns counts the idle connections of the pool for pipelines, if there is one.
func idlePipelineConns(stats *redis.PoolStats) uint64 {
	pipelines := reflect.Indirect(reflect.ValueOf(stats).Elem().FieldByName("PipelineStats"))
	if !pipelines.IsValid() {
		return 0
	}
	return pipelines.FieldByName("IdleConns").Uint()
}
