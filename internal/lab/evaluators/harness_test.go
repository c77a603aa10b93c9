//go:build long

// Package evaluators holds flagaudit's reading of an export to the evaluator of
// the service that it comes from, on seeded, generated flags and contexts.
package evaluators

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var flagaudit string

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "evaluators")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	flagaudit = filepath.Join(dir, "flagaudit")
	build := exec.Command("go", "build", "-o", flagaudit, "github.com/readyfx/readyfx/flags/cmd/flagaudit")
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "building flagaudit: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}

type (
	object = map[string]any
	list   = []any
)

const (
	flagCount     = 200
	ordinaryUsers = 60
	callerDefault = "the caller's default"
)

// An evaluator returns the quoted value that a context gets, or callerDefault.
type evaluator func(key string, context object) string

// A deployment is one program in production.
type deployment struct {
	shared   object // what all its calls have; nil is what none has
	hasEmail bool
}

var deployments = []deployment{
	{object{"env": "production", "version": "2.1.0", "load": 7, "plan": "free"}, true},
	{object{"env": "staging", "version": "1.0.0", "load": 0, "plan": "team"}, false},
	{object{"env": nil, "version": nil, "load": nil, "plan": nil}, true},
}

// The generated rules name these users.
var targetedUsers = []object{
	{"targetingKey": "kim", "email": "kim@example.com", "role": "admin"},
	{"targetingKey": "lee", "email": "lee@gmail.com", "role": "member"},
}

// contexts returns those of the ordinary users, and then those of the targeted ones.
func (d deployment) contexts() []object {
	var all []object
	for i := range ordinaryUsers {
		user := object{"targetingKey": fmt.Sprint("user-", i), "role": "member"}
		if d.hasEmail {
			user["email"] = fmt.Sprintf("u%d@gmail.com", i)
		}
		all = append(all, user)
	}
	for _, user := range targetedUsers {
		all = append(all, maps.Clone(user))
	}
	for _, user := range all {
		maps.Copy(user, d.shared)
	}
	return all
}

// A verdict is a row of flagaudit's table. The value of an unknown majority is empty.
type verdict struct{ serves, value string }

func audit(t *testing.T, export []byte, context object) map[string]verdict {
	t.Helper()
	args := []string{"values", "--production", "-"}
	for name, value := range context {
		args = append(args, "--context", name+":="+string(toJSON(t, value)))
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), flagaudit, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(export), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("flagaudit: %v\n%s", err, &stderr)
	}
	verdicts := map[string]verdict{}
	for _, row := range strings.Split(strings.TrimSpace(string(out)), "\n")[1:] {
		cells := strings.Fields(row)
		v := verdict{serves: cells[1]}
		switch {
		case strings.HasPrefix(cells[2], `"`):
			v.value = cells[2]
		case cells[2] != "?":
			v.value = callerDefault
		}
		verdicts[strings.Trim(cells[0], `"`)] = v
	}
	return verdicts
}

// holdTo checks that whatever flagaudit claims of the flags is so in every deployment,
// with and without --context, and that it does not get by with claiming little.
func holdTo(t *testing.T, export []byte, flags object, evaluate evaluator) {
	t.Helper()
	blind := audit(t, export, nil)
	if !slices.Equal(slices.Sorted(maps.Keys(blind)), slices.Sorted(maps.Keys(flags))) {
		t.Fatalf("flagaudit lists other flags than the export's: %v", blind)
	}
	wantKnown(t, "without a context", blind, 30)
	for _, d := range deployments {
		informed := audit(t, export, d.shared)
		wantKnown(t, fmt.Sprint("given ", d.shared), informed, 70)
		contexts := d.contexts()
		for _, key := range slices.Sorted(maps.Keys(flags)) {
			if blind[key].value == "" && informed[key].value == "" {
				continue
			}
			got := make([]string, len(contexts))
			for i, context := range contexts {
				got[i] = evaluate(key, context)
			}
			for _, v := range []verdict{blind[key], informed[key]} {
				if !v.fits(got) {
					t.Errorf("%s in %v: flagaudit says %v, but the users get %v\n%s", key, d, v, count(got), toJSON(t, flags[key]))
				}
			}
		}
	}

	// One whole context leaves only rollouts and errors open.
	for _, d := range deployments {
		context := d.contexts()[ordinaryUsers]
		verdicts := audit(t, export, context)
		wantKnown(t, fmt.Sprint("given ", context), verdicts, 90)
		for key, v := range verdicts {
			if got := evaluate(key, context); v.serves != "varies" && got != v.value {
				t.Errorf("%s for %v: flagaudit says %v, but it gets %s\n%s", key, context, v, got, toJSON(t, flags[key]))
			}
		}
	}
}

func (v verdict) fits(got []string) bool {
	switch {
	case v.value == "":
		return true
	case v.serves != "varies":
		return count(got)[v.value] == len(got)
	}
	// A sample of this size does not show a close lead.
	const samplingError = ordinaryUsers / 4
	counts := count(got[:ordinaryUsers])
	return counts[v.value]+samplingError >= slices.Max(slices.Collect(maps.Values(counts)))
}

func wantKnown(t *testing.T, when string, verdicts map[string]verdict, percent int) {
	t.Helper()
	known := 0
	for _, v := range verdicts {
		if v.value != "" {
			known++
		}
	}
	t.Logf("%s, %d of %d majorities are known", when, known, len(verdicts))
	if len(verdicts) != flagCount || 100*known < percent*flagCount {
		t.Errorf("want %d flags, and %d%% known", flagCount, percent)
	}
}

func count(values []string) map[string]int {
	counts := map[string]int{}
	for _, value := range values {
		counts[value]++
	}
	return counts
}

func toJSON(t *testing.T, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// forSeeds runs a test on a few fixed seeds.
func forSeeds(t *testing.T, test func(t *testing.T, r *rand.Rand)) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
