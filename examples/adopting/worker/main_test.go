//go:build unix

package main

import (
	"testing"

	"github.com/readyfx/readyfx/examples/adopting/internal/program"
	"github.com/readyfx/readyfx/examples/adopting/internal/queuetest"
)

func TestMain(m *testing.M) { program.Main(m, main) }

func TestSubject(t *testing.T) {
	t.Parallel()
	queuetest.Run(t, queuetest.Subject)
}

func TestStream(t *testing.T) {
	t.Parallel()
	queuetest.Run(t, queuetest.Stream)
}
