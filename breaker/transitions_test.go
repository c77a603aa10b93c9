package breaker_test

import (
	"context"
	"testing"
	"time"

	"github.com/readyfx/readyfx/breaker"
)

func TestEveryEventInEveryState(t *testing.T) {
	events := map[string]func(*breaker.Breaker){
		"a success": func(b *breaker.Breaker) { _ = b.Do(context.Background(), succeed) },
		"a failure": func(b *breaker.Breaker) { _ = b.Do(context.Background(), fail) },
		"OpenFor":   func(*breaker.Breaker) { time.Sleep(openFor) },
	}
	leadsTo := map[breaker.State][]string{breaker.Open: {"a failure"}, breaker.HalfOpen: {"a failure", "OpenFor"}}

	for _, test := range []struct {
		from  breaker.State
		event string
		to    breaker.State
	}{
		{breaker.Closed, "a success", breaker.Closed},
		{breaker.Closed, "a failure", breaker.Open},
		{breaker.Closed, "OpenFor", breaker.Closed},
		{breaker.Open, "a success", breaker.Open},
		{breaker.Open, "a failure", breaker.Open},
		{breaker.Open, "OpenFor", breaker.HalfOpen},
		{breaker.HalfOpen, "a success", breaker.Closed},
		{breaker.HalfOpen, "a failure", breaker.Open},
		{breaker.HalfOpen, "OpenFor", breaker.HalfOpen},
	} {
		bubble(t, test.event+" while "+test.from.String(), func(t *testing.T) {
			b := breaker.New("db", breaker.Config{Failures: 1})
			for _, event := range leadsTo[test.from] {
				events[event](b)
			}
			wantState(t, b, test.from)
			events[test.event](b)
			wantState(t, b, test.to)
		})
	}
}
