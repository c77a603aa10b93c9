package drill_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/drill"
)

// A drill that fails takes its test with it, so each of these runs in a process.
type badCase struct {
	app  fx.Option
	opts []drill.Option
	only string   // the subtests to run, if not all
	want []string // patterns, in which @ is a file:line of the mistake
}

const events = `optional dependency "events" \(harness_test.go:\d+\)`

func badCases() map[string]badCase {
	invoke := func(fn any) fx.Option { return service(fx.Invoke(fn)) }
	build := func(constructor any) fx.Option {
		return service(fx.Provide(constructor), fx.Invoke(func(*publisher) {}))
	}
	bare := func(more ...fx.Option) fx.Option {
		return fx.Options(append(more, lifecycle.Module(lifecycle.Config{}))...)
	}
	quick := []drill.Option{drill.Within(1500 * time.Millisecond)}
	absent := &server{absent: true}
	withFlags := flags.Module(flags.Config{
		Pins:     []byte(`{"version": 1, "flags": {}}`),
		Provider: func(context.Context) (openfeature.FeatureProvider, error) { return nil, errNoServer },
	})
	return map[string]badCase{
		"hook waits": {app: invoke(hookWaits), want: []string{
			`FAIL: \S+/events/refusing`, `FAIL: \S+/events/hanging`, `FAIL: \S+/events/panicking`, `PASS: \S+/events/dying`, `PASS: \S+/db `,
			`OnStart hook .*Wait \(@\) is blocked, waiting for ` + events, `Handle.Run`, `msg="start plan"`}},
		"hook waits for flags": {app: service(withFlags, fx.Invoke(hookWaitsForFlags)), only: "flags|all/hanging", want: []string{
			`FAIL: \S+/flags/hanging`, `FAIL: \S+/all_optional/hanging`, `hookWaitsForFlags.func1 \(@\).*, waiting for optional dependency "flags" \(catch_test.go:\d+\)\.`}},
		"hook retries": {app: invoke(hookRetries), only: "events", want: []string{
			`not ready within .*hookRetries.func1 \(@\) is blocked.*waiting for ` + events, `panicking, the service does not turn ready`}},
		"hook gives up": {app: bare(deps.Optional("events", absent.dialled()), fx.Invoke(hookGivesUp)), only: "events/refusing", want: []string{
			`keeps retrying .*hookGivesUp.func1 \(@\) is blocked.*, waiting for optional dependency "events"`, `FAIL: \S+/events/refusing`}},
		"client pings": {app: bare(deps.Optional("cache", provided()), fx.Provide(clientPings)), want: []string{
			`clientPings.func1 \(@\) failed`, `"cache" \S+ is Provided, and was not checked yet`}},
		"start times out": {app: service(fx.Invoke(hookPolls), fx.StartTimeout(time.Second)), only: "events/hanging", want: []string{
			events + ` hanging, the start failed.*hookPolls.func1 \(@\)`}},
		"hook polls":         {app: invoke(hookPolls), only: "events/hanging", want: []string{`hookPolls.func1 \(@\).*may be waiting for ` + events}},
		"hook fails":         {app: invoke(hookFails), only: "events/refusing", want: []string{events + ` refusing, the start failed.*hookFails.func1 \(@\) failed`}},
		"constructor waits":  {app: build(constructorWaits), want: []string{`FAIL: \S+/events/hanging`, `constructorWaits \(@\) is blocked, waiting for ` + events}},
		"constructor blocks": {app: build(constructorBlocks), opts: quick, want: []string{`constructorBlocks \(@\) is blocked, and may be waiting for ` + events}},
		"constructor fails":  {app: build(constructorFails), want: []string{`in vain for ` + events + `.*constructorFails \(.*@\)`}},
		"constructor panics": {app: build(constructorPanics), want: []string{`cannot be built: panic: out of ink`, `@`}},
		"invoke fails":       {app: invoke(invokeFails), want: []string{`invoke drill_test.invokeFails \(catch_test.go:\d+\), after asking in vain for ` + events}},
		"holds until up":     {app: invoke(holdsUntilUp), only: "events/refusing", want: []string{`readiness is held: warming up.*waiting for ` + events}},
		"holds when lost":    {app: invoke(holdsWhenLost), only: "events/dying", want: []string{`dying, readiness failed .*events are away`}},
		"exits when lost":    {app: invoke(exitsWhenLost), only: "events/dying", want: []string{`dying, the service shut itself down .*exit code 3`}},
		"beats on success":   {app: service(beatsOnSuccess(time.Second)), only: "db/dying", want: []string{`"db" .* dying, liveness failed .*poller`}},
		"long heartbeat": {app: service(beatsOnSuccess(3 * time.Second)), only: "heartbeats", want: []string{
			`FAIL: \S+/heartbeats`, `liveness failed \(heartbeat "poller" has not beaten within 3s\), after asking in vain for critical dependency "db" \S+, which`}},
		"loop waits": {app: service(looping(3*time.Second, beatsAndWaits)), only: "heartbeats", want: []string{`"poller" .* in vain for critical dependency "db"`}},
		"hourly heartbeat": {app: service(beatsOnSuccess(time.Hour)), only: "heartbeats", opts: []drill.Option{drill.Outage(time.Second)}, want: []string{
			`"poller", which beat often before, has not for 1s, after asking in vain for critical dependency "db"`}},
		"stop fails":          {app: invoke(stopFlushes), only: "events/dying", want: []string{`dying, the service did not stop cleanly.*stopFlushes.func1 \(@\)`}},
		"stop hangs":          {app: invoke(stopHangs), only: "events/dying", want: []string{`did not stop cleanly.*stopHangs.func1 \(@\).*abandoned`}},
		"leaves a goroutine":  {app: invoke(runsFromConstructor), only: "db/refusing", want: []string{`failed start left a goroutine running in \S+runsFromConstructor.func1 \(@\)`}},
		"leaves a listener":   {app: invoke(servesFromConstructor), only: "db/refusing", want: []string{`failed start left a listener open, served by \S+servesFromConstructor.func1 \(@\)`}},
		"close hangs":         {app: service(closingWith(func() error { select {} })), opts: quick, want: []string{`left a client of optional dependency "cache" \(@\) open`}},
		"close fails":         {app: service(closingWith(func() error { return errors.New("unflushed") })), want: []string{`"cache" \(@\) did not close cleanly: unflushed`}},
		"hides the name":      {app: invoke(hidesTheName), only: "shard/hanging", want: []string{`failed without naming it: something is wrong`}},
		"no declarations":     {app: bare(), want: []string{`declares no dependencies`}},
		"no module":           {app: fx.Options(), want: []string{`has no lifecycle.Module`}},
		"all off":             {app: bare(deps.Optional("events", deps.Driver[int]{Off: true})), want: []string{`every dependency is off \(events\)`}},
		"missing type":        {app: invoke(func(*publisher) {}), want: []string{`cannot be built.*missing type: \*drill_test.publisher`}},
		"nil options":         {want: []string{`returned nil`}},
		"negative limit":      {app: service(), opts: []drill.Option{drill.Within(-1)}, want: []string{`drill.Within got -1ns`}},
		"misspelt stub":       {app: service(drill.Stub("bd", &conn{})), want: []string{`names "bd", which is not declared: name one of db, events`}},
		"stub takes no guard": {app: unguardableStub(), want: []string{`"db" .* is Guarded, but .* takes no guard \(it was built elsewhere\).* a Forward`}},
		"eager with no server": {app: bare(deps.Critical("queue", time.Hour, absent.dialled(), deps.Eager())), want: []string{
			`"queue" .* has no server \(nobody listens\).*drill.Stub\("queue"`}},
		"query with no server": {app: bare(deps.Critical("db", time.Hour, absent.lazy(), deps.Eager()), fx.Invoke(constructorQueries)), want: []string{
			`constructorQueries`, `"db" .* has no server \(nobody listens\).*drill.Stub\("db"`}},
		"assertion fails": {app: service(), only: "events/dying", opts: []drill.Option{drill.Check(func(t *testing.T, _ drill.Scene) { t.Fatal("no fallback") })},
			want: []string{`FAIL: \S+/events/dying`, `no fallback`, `msg="service has stopped"`}},
	}
}

const caseVariable = "DRILL_TEST_CASE"

func TestChild(t *testing.T) {
	name := os.Getenv(caseVariable)
	if name == "" {
		t.Skip("it runs in the processes of other tests")
	}
	c, bad := badCases()[name]
	if !bad {
		c.app = service(flags.Module(flags.Config{Pins: []byte(`{"version": 1, "flags": {}}`)}))
	}
	drill.Run(t, func() fx.Option { return c.app }, c.opts...)
}

func runChild(t *testing.T, name string, args ...string) (string, error) {
	child := exec.CommandContext(t.Context(), os.Args[0], append(args, "-test.timeout=2m")...)
	child.Env = append(os.Environ(), caseVariable+"="+name, "GORACE=atexit_sleep_ms=0")
	output, err := child.CombinedOutput()
	return string(output), err
}

func TestBadApplicationsAreCaught(t *testing.T) {
	t.Parallel()
	for name, c := range badCases() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.wantCaught(t, name)
		})
	}
}

func (c badCase) wantCaught(t *testing.T, name string) {
	dependencies, fault, _ := strings.Cut(c.only, "/")
	output, err := runChild(t, name, "-test.v", "-test.run=^TestChild$/("+dependencies+")/"+fault)
	if exit, ok := errs.As[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || strings.Contains(output, "DATA RACE") {
		t.Errorf("got %v, want an ordinary test failure", err)
	}
	for _, pattern := range c.want {
		if !regexp.MustCompile(strings.ReplaceAll(pattern, "@", `badapps_test.go:\d+`)).MatchString(output) {
			t.Errorf("the output does not match %s", pattern)
		}
	}
	if t.Failed() {
		t.Log(output)
	}
}

func TestAPassingDrillIsQuiet(t *testing.T) {
	t.Parallel()
	if output, err := runChild(t, "good", "-test.run=^TestChild$"); err != nil || !strings.HasPrefix(output, "PASS\n") {
		t.Errorf("got %v and this output, want PASS alone:\n%s", err, output)
	}
}
