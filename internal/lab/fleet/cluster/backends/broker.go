//go:build linux

package main

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	nats "github.com/nats-io/nats-server/v2/server"
)

// A broker is a NATS server in a child process. While it is stopped, the kernel accepts its
// connections and holds every byte.
type broker struct{ *os.Process }

func startBroker() (broker, error) {
	cmd := exec.Command(os.Args[0], "-broker")
	cmd.Stderr = os.Stderr
	err := cmd.Start()
	return broker{cmd.Process}, err
}

func (b broker) fail() error { return b.Signal(syscall.SIGSTOP) }
func (b broker) mend() error { return b.Signal(syscall.SIGCONT) }

func serveNATS() error {
	server, err := nats.NewServer(&nats.Options{Port: 4222, NoLog: true})
	if err != nil {
		return err
	}
	server.Start()
	server.WaitForShutdown()
	return errors.New("the NATS server has shut down")
}
