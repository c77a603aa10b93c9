package flags

import (
	"context"
	goflag "flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
)

var (
	seeds = goflag.Uint64("seeds", 30, "how many schedules to run beside the plain client")

	twinKeys  = []string{"use-grpc", "unpinned-a", "unpinned-b"}
	twinUsers = []string{"", "ada", "bob", "cy", "dee"}
)

// A vendor is how a generated provider words its answers.
type vendor struct {
	givesNoReason bool
	// disabled is how it reports a disabled flag.
	disabled func(defaultValue any) reply
	// exception is the reason that it gives for one user's own value.
	exception openfeature.Reason
	wantsKey  bool
}

// A setting is what production says of one flag.
type setting struct {
	disabled, value bool
	// except is a user who gets the other value, or empty.
	except string
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func drawVendor(r *rand.Rand) vendor {
	return vendor{
		givesNoReason: r.IntN(4) == 0,
		exception:     pick(r, openfeature.TargetingMatchReason, openfeature.SplitReason, openfeature.StaticReason, openfeature.DisabledReason),
		wantsKey:      r.IntN(4) == 0,
		disabled: pick(r,
			func(d any) reply { return answering(d, openfeature.DisabledReason) },
			func(any) reply { return killed },
			func(any) reply { return notFound }),
	}
}

func (v vendor) answer(s setting, user string, defaultValue any) (r reply) {
	switch {
	case v.wantsKey && user == "":
		return failing(openfeature.NewTargetingKeyMissingResolutionError(""))
	case s.disabled:
		r = v.disabled(defaultValue)
	case s.except == "":
		r = answering(s.value, openfeature.StaticReason)
	case s.except == user:
		r = answering(!s.value, v.exception)
	case v.exception == openfeature.StaticReason || v.exception == openfeature.DisabledReason:
		r = answering(s.value, openfeature.StaticReason)
	default:
		r = answering(s.value, openfeature.DefaultReason)
	}
	if v.givesNoReason && r.Error() == nil {
		r.Reason = ""
	}
	return r
}

// TestBesideThePlainClient generates providers, flag changes, outages and callers.
func TestBesideThePlainClient(t *testing.T) {
	for seed := range *seeds {
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) { runTwins(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func runTwins(t *testing.T, r *rand.Rand) {
	v := drawVendor(r)
	var settings atomic.Pointer[[3]setting]
	settings.Store(&[3]setting{})
	healthy := func(_ context.Context, key string, defaultValue any, a attributes) reply {
		user, _ := a[openfeature.TargetingKey].(string)
		for i, known := range twinKeys {
			if key == known {
				return v.answer(settings.Load()[i], user, defaultValue)
			}
		}
		if key == "banner" {
			return answering("autumn", openfeature.StaticReason)
		}
		return notFound
	}
	live := newStateless(reply{})
	live.follow(healthy)
	s := start(t, Config{Provider: live.build, Timeout: pick[time.Duration](r, 0, -1)})
	plain, err := clientOf(live)
	if err != nil {
		t.Fatal(err)
	}
	hungUp, hangUp := context.WithCancel(t.Context())
	hangUp()

	type call struct{ key, user string }
	defaults := map[string]bool{"unpinned-b": true}
	evaluate := func(ctx context.Context, client *openfeature.Client, c call) (openfeature.BooleanEvaluationDetails, error) {
		return client.BooleanValueDetails(ctx, c.key, defaults[c.key], openfeature.NewEvaluationContext(c.user, nil))
	}
	for range 4 {
		// A context is held to what it last got only if the flag has not changed since.
		lastGot := map[call]bool{}
		for range 40 {
			if r.IntN(6) == 0 {
				changed, i := *settings.Load(), r.IntN(len(twinKeys))
				changed[i] = setting{disabled: r.IntN(3) == 0, value: r.IntN(2) == 0, except: pick(r, "", "", "ada", "bob")}
				settings.Store(&changed)
				for _, user := range twinUsers {
					delete(lastGot, call{twinKeys[i], user})
				}
			}
			pass(pick(r, 0, 0, 10*time.Millisecond, 2*time.Second))
			c := call{pick(r, twinKeys...), pick(r, twinUsers...)}
			got, err := evaluate(pick(r, t.Context(), hungUp), s.client, c)
			want, wantErr := evaluate(t.Context(), plain, c)
			if got.Value != want.Value || got.Reason != want.Reason || (err == nil) != (wantErr == nil) {
				t.Fatalf("while healthy, %v got %+v, and from the plain client %+v", c, got, want)
			}
			// One user's value that is called STATIC can look like everybody's from before a change.
			if claimsAll := v.exception == openfeature.StaticReason || v.exception == openfeature.DisabledReason; !claimsAll || c.user != settings.Load()[slices.Index(twinKeys, c.key)].except {
				lastGot[c] = got.Value
			}
		}

		outage := r.IntN(4)
		live.follow([]script{
			func(context.Context, string, any, attributes) reply { return unreachable },
			func(context.Context, string, any, attributes) reply { return notFound },
			func(context.Context, string, any, attributes) reply { panic("boom") },
			handsBackTheDefault,
		}[outage])
		for range 30 {
			c := call{pick(r, twinKeys...), pick(r, twinUsers...)}
			got, _ := evaluate(t.Context(), s.client, c)
			if want, seen := lastGot[c]; seen && got.Value != want {
				t.Fatalf("in outage %d, %v got %+v, and %v before it", outage, c, got, want)
			}
			pass(pick(r, 0, 0, time.Second))
		}
		live.follow(healthy)
		pass(15 * time.Second)
	}
}
