package amqpdep

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
)

type sink struct{ net.Conn }

func (sink) Write(p []byte) (int, error) { return len(p), nil }
func (sink) Close() error                { return nil }

func TestOnlyContentCountsAsPublishedHoweverWritesAreCut(t *testing.T) {
	// The payloads look like frames of content.
	frame := func(kind, size byte) []byte {
		return slices.Concat([]byte{kind, 0, 1, 0, 0, 0, size}, slices.Repeat([]byte{contentBody}, int(size)), []byte{0xce})
	}
	const method, heartbeat = 1, 8
	header, body := frame(contentHeader, 14), frame(contentBody, 100)
	stream := slices.Concat([]byte("AMQP\x00\x00\x09\x01"), frame(method, 200), frame(heartbeat, 0), frame(method, 9), header, body, frame(method, 13))
	want := fmt.Sprintf("with %d bytes", len(header)+len(body))
	for size := 1; size <= len(stream); size++ {
		link := &driverkit.Link{Conn: sink{}}
		s := &socket{Conn: link, link: link, skip: greetingSize}
		for piece := range slices.Chunk(stream, size) {
			if n, err := s.Write(piece); n != len(piece) || err != nil {
				t.Fatalf("wrote %d of %d bytes: %v", n, len(piece), err)
			}
		}
		if err := link.Finish(context.Background(), func() error { return io.EOF }); !strings.Contains(fmt.Sprint(err), want) {
			t.Fatalf("in writes of %d bytes: got %v, want an error %s", size, err, want)
		}
	}
}
