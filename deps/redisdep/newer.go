package redisdep

import (
	"reflect"

	"github.com/redis/go-redis/v9"
)

// This file reaches, by name, the fields that the oldest supported go-redis does not have.
// Naming them in code would force a recent version on every service.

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

// idlePipelineConns counts the idle connections of the pool for pipelines, if there is one.
func idlePipelineConns(stats *redis.PoolStats) uint64 {
	pipelines := reflect.Indirect(reflect.ValueOf(stats).Elem().FieldByName("PipelineStats"))
	if !pipelines.IsValid() {
		return 0
	}
	return pipelines.FieldByName("IdleConns").Uint()
}
