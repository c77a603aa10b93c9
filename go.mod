module github.com/readyfx/readyfx

go 1.25.0

// Each version is forced on the services that use readyfx, so keep it old: see CONTRIBUTING.md.
require (
	github.com/BurntSushi/toml v1.5.0
	github.com/agnivade/levenshtein v1.1.1
	github.com/cenkalti/backoff/v5 v5.0.2
	github.com/go-json-experiment/json v0.0.0-20250103232110-6a9a0fde9288
	github.com/jackc/pgx/v5 v5.9.2
	github.com/moby/sys/atomicwriter v0.1.0
	github.com/nats-io/nats.go v1.41.2
	github.com/open-feature/go-sdk v1.17.2
	github.com/prometheus/client_golang v1.17.0
	github.com/rabbitmq/amqp091-go v1.16.0
	github.com/redis/go-redis/v9 v9.20.1
	github.com/sony/gobreaker/v2 v2.3.0
	github.com/spf13/cobra v1.7.0
	github.com/spf13/pflag v1.0.10
	github.com/twmb/franz-go v1.21.4
	github.com/twmb/franz-go/pkg/kmsg v1.13.1
	go.mongodb.org/mongo-driver/v2 v2.5.0
	go.opentelemetry.io/otel v1.19.0
	go.opentelemetry.io/otel/metric v1.19.0
	go.uber.org/fx v1.22.2
	go.uber.org/goleak v1.3.0
	go.yaml.in/yaml/v3 v3.0.2
	golang.org/x/mod v0.36.0
	golang.org/x/term v0.43.0
	golang.org/x/text v0.37.0
	golang.org/x/tools v0.45.0
	google.golang.org/grpc v1.63.0
)

require (
	github.com/beorn7/perks v1.0.1 // indirect
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/go-logr/logr v1.4.3 // indirect
	github.com/golang/protobuf v1.5.4 // indirect
	github.com/inconshreveable/mousetrap v1.1.0 // indirect
	github.com/jackc/pgpassfile v1.0.0 // indirect
	github.com/jackc/pgservicefile v0.0.0-20240606120523-5a60cdf6a761 // indirect
	github.com/jackc/puddle/v2 v2.2.2 // indirect
	github.com/klauspost/compress v1.20.2 // indirect
	github.com/matttproud/golang_protobuf_extensions v1.0.4 // indirect
	github.com/moby/sys/sequential v0.6.0 // indirect
	github.com/nats-io/nkeys v0.4.11 // indirect
	github.com/nats-io/nuid v1.0.1 // indirect
	github.com/pierrec/lz4/v4 v4.1.26 // indirect
	github.com/prometheus/client_model v0.4.1-0.20230718164431-9a2bf3000d16 // indirect
	github.com/prometheus/common v0.44.0 // indirect
	github.com/prometheus/procfs v0.11.1 // indirect
	github.com/xdg-go/pbkdf2 v1.0.0 // indirect
	github.com/xdg-go/scram v1.2.0 // indirect
	github.com/xdg-go/stringprep v1.0.4 // indirect
	github.com/youmark/pkcs8 v0.0.0-20240726163527-a2c0da244d78 // indirect
	go.uber.org/atomic v1.11.0 // indirect
	go.uber.org/dig v1.18.0 // indirect
	go.uber.org/mock v0.6.0 // indirect
	go.uber.org/multierr v1.10.0 // indirect
	go.uber.org/zap v1.26.0 // indirect
	golang.org/x/crypto v0.51.0 // indirect
	golang.org/x/net v0.55.0 // indirect
	golang.org/x/sync v0.20.0 // indirect
	golang.org/x/sys v0.45.0 // indirect
	google.golang.org/genproto/googleapis/rpc v0.0.0-20240227224415-6ceb2ff114de // indirect
	google.golang.org/protobuf v1.33.0 // indirect
)
