package drivers

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/readyfx/readyfx/internal/lab/conformance"
)

// An amqpMethod is a class and a method of AMQP 0-9-1, in their encoding.
type amqpMethod [4]byte

// connectionStart offers version 0-9, no properties, the mechanism PLAIN and one locale.
const connectionStart = "\x00\x0a\x00\x0a" + "\x00\x09" + "\x00\x00\x00\x00" + "\x00\x00\x00\x05PLAIN" + "\x00\x00\x00\x05en_US"

// amqpReplies holds the method, with its arguments, that answers each of a client's.
var amqpReplies = map[amqpMethod]string{
	{0, 10, 0, 11}: "\x00\x0a\x00\x1e" + "\x07\xff" + "\x00\x02\x00\x00" + "\x00\x00", // connection.start-ok gets tune.
	{0, 10, 0, 40}: "\x00\x0a\x00\x29" + "\x00",                                       // connection.open
	{0, 10, 0, 50}: "\x00\x0a\x00\x33",                                                // connection.close
	{0, 20, 0, 10}: "\x00\x14\x00\x0b" + "\x00\x00\x00\x00",                           // channel.open
	{0, 20, 0, 40}: "\x00\x14\x00\x29",                                                // channel.close
	{0, 60, 0, 10}: "\x00\x3c\x00\x0b",                                                // basic.qos
}

// startAMQP starts a server that has connections and channels, but no queues, and returns
// its address. It stands in for RabbitMQ, whose start takes too long for a short test.
func startAMQP(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	conformance.Must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { serveAMQP(conn) })
		}
	})
	t.Cleanup(func() { listener.Close(); serving.Wait() })
	return listener.Addr().String()
}

// serveAMQP returns when the client has left.
func serveAMQP(conn net.Conn) {
	defer conn.Close()
	const methodFrame, frameEnd, greeting = 1, 0xce, "AMQP\x00\x00\x09\x01"
	type header struct {
		Kind    uint8
		Channel uint16
		Size    uint32
	}
	// After a failed write, the next read fails too.
	send := func(channel uint16, method string) {
		_ = binary.Write(conn, binary.BigEndian, header{methodFrame, channel, uint32(len(method))})
		_, _ = conn.Write(append([]byte(method), frameEnd))
	}
	in := bufio.NewReader(conn)
	if _, err := in.Discard(len(greeting)); err != nil {
		return
	}
	send(0, connectionStart)
	for h := (header{}); binary.Read(in, binary.BigEndian, &h) == nil; {
		payload := make([]byte, h.Size+1) // The last byte is frameEnd.
		if _, err := io.ReadFull(in, payload); err != nil {
			return
		}
		if h.Kind != methodFrame {
			continue
		}
		if reply, ok := amqpReplies[amqpMethod(payload)]; ok {
			send(h.Channel, reply)
		}
	}
}
