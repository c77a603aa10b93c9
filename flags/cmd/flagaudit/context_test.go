package main

import (
	"strings"
	"testing"
)

const steadyFlags = `
batch-size: {variations: {a: 50}, defaultRule: {variation: a}}
theme: {variations: {a: light, b: dark, c: blue}, defaultRule: {variation: a}}
`

func TestTheContextDecidesARuleInAFile(t *testing.T) {
	s := newShop(t)
	s.write("flags.json", steadyFlags+`use-grpc: {variations: {a: true, b: false}, defaultRule: {variation: b}, targeting: [{query: env eq "live", variation: a}]}`)
	s.run(check+"--strict ./app", 1, "unknown", "--context env=VALUE")
	s.run(pin+"./app", 0, `skipped "use-grpc"`)
	s.run(check+"--strict --context env=test ./app", 0)
	s.run(check+"--context env=live ./app", 1, "production serves true")
	s.run(pin+"--context env=live ./app", 0, `added   "use-grpc": true`)

	s.write("flags.json", `{"flags": [{"key": "use-grpc", "errorCode": "INVALID_CONTEXT"}]}`)
	s.run(pin+"./app", 0, `kept    "use-grpc": true`)

	var stdout, stderr strings.Builder
	run(t.Context(), findOnce, strings.Fields("values --production flags.json --context env=live"), nil, &stdout, &stderr)
	if want := `flags.json: --context "env" has no effect`; !strings.Contains(stderr.String(), want) {
		t.Errorf("no %q in %q", want, &stderr)
	}
}

func TestAnInvalidFlagAndASmallShareAreReported(t *testing.T) {
	s := newShop(t)
	invalid := steadyFlags + "use-grpc: {variations: {a: true}, defaultRule: {variation: A}}"
	s.write("flags.json", invalid)
	s.run(check+"./app", 0, `warning: production's flag "use-grpc" is invalid`, "the service drops it")
	s.run(check+"--strict ./app", 1)

	s.write("flags.json", strings.Replace(invalid, "blue}, defaultRule: {variation: a}", "blue}, defaultRule: {percentage: {a: 25, b: 40, c: 35}}", 1))
	s.run(check+"./app", 1, `serves "dark" to the largest share of users (40%)`)
}
