package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/readyfx/readyfx/deps"
)

const readyPath = "/readyz"

func measureProbes(l *lab) {
	const checks = 10
	probed := func(n int) service { return l.serve(critical(driver(pass), deps.FailsReadiness()).times(n)) }
	s := probed(checks)
	ours := l.inProcess(s.Wrap(nil), readyPath)
	peers := l.checkers(checks)

	for _, peer := range peers {
		l.speed("In process, compared with "+peer.name, l.race(alone, ours, l.inProcess(peer.handler, peer.path)), peer.target)
	}
	for _, peer := range peers {
		c := l.race(alone, l.overHTTP(s.url()+readyPath), l.overHTTP(l.listen(peer.handler)+peer.path))
		l.speed("Over HTTP, compared with "+peer.name, c, noTarget)
	}
	l.cost("In process, compared with a handler that only writes the same answer",
		l.race(alone, ours, l.inProcess(replayOf(s.Wrap(nil)), readyPath)), noTarget)

	many, one := l.inProcess(probed(l.most()).Wrap(nil), readyPath), l.inProcess(probed(1).Wrap(nil), readyPath)
	l.cost(fmt.Sprintf("At %d dependencies, compared with itself at 1", l.most()), l.race(alone, many, one), atMost(1.1))
	l.amount("Allocations, compared with "+peers[1].name, l.allocations(ours), l.allocations(l.inProcess(peers[1].handler, readyPath)), atMost(0))
}

// replayOf returns the least that a handler can do to give h's answer.
func replayOf(h http.Handler) http.Handler {
	answer := httptest.NewRecorder()
	h.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, readyPath, nil))
	var names []string
	var values [][]string
	for name, value := range answer.Header() {
		names, values = append(names, name), append(values, value)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		header := w.Header()
		for i, name := range names {
			header[name] = values[i]
		}
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes())
	})
}
