package redisdep

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

func TestNewerFieldsAreReached(t *testing.T) {
	var probe, service redis.Options
	var stats redis.PoolStats
	if got := idlePipelineConns(&stats); got != 0 {
		t.Errorf("without a pool for pipelines: got %d idle connections, want 0", got)
	}
	// JSON sets the fields without naming them in code.
	if err := json.Unmarshal([]byte(`{"AuthEmptyPassword": true}`), &service); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(`{"PipelineStats": {"IdleConns": 3}}`), &stats); err != nil {
		t.Fatal(err)
	}
	setNewerProbeOptions(&probe, &service)

	var minor int
	if _, err := fmt.Sscanf(redis.Version(), "9.%d", &minor); err != nil {
		t.Fatal(err)
	}
	if minor < 24 {
		t.Skipf("go-redis %s may lack these fields", redis.Version())
	}
	for _, want := range []string{"AuthEmptyPassword:true", "PipelinePoolSize:-1"} {
		if got := fmt.Sprintf("%+v", &probe); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := idlePipelineConns(&stats); got != 3 {
		t.Errorf("got %d idle connections, want 3", got)
	}
}
