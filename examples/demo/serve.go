package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"time"
)

const invitation = `
Status page: http://%[2]s/
Metrics:     http://%[2]s/metrics
Service:     %[1]s

  curl -i %[1]s/readyz
  curl -i %[1]s/orders -d '{"id": "first", "item": "tea", "quantity": 2}'
  curl -i %[1]s/orders/first

Open the status page, then type a command here, such as "hang redis".

`

// serve keeps the service and its servers up, and obeys the commands in input,
// until ctx ends or one of them is quit.
func serve(ctx context.Context, input io.Reader, out io.Writer, log *slog.Logger, addr, adminAddr string) (err error) {
	if err := errors.Join(checkAddr("-addr", addr), checkAddr("-admin", adminAddr)); err != nil {
		return err
	}
	s, err := newEnvironment(out, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()

	cfg := s.config()
	cfg.Addr, cfg.AdminAddr, cfg.DrainDelay = addr, adminAddr, time.Second
	svc, _, err := s.start(ctx, withReadyfx, cfg)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, invitation, svc.url, svc.admin.Addr())
	fmt.Fprint(out, help)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lines, ended := readLines(ctx, input)
	c := newConsole(s.Stage, svc, out)
	for {
		select {
		case <-ctx.Done():
			fmt.Fprintln(out, "Interrupted: draining and stopping.")
			return nil
		case err := <-ended:
			if err != nil {
				return fmt.Errorf("read a command from standard input: %w", err)
			}
			// A script or a supervisor may give no input at all.
			fmt.Fprintln(out, "End of input: still serving, until Ctrl-C.")
		case line := <-lines:
			if err := c.obey(ctx, line); errors.Is(err, errQuit) {
				fmt.Fprintln(out, "Draining and stopping.")
				return nil
			} else if err != nil {
				fmt.Fprintln(out, "error:", err)
			}
		}
	}
}

func checkAddr(flag, addr string) error {
	if _, _, err := net.SplitHostPort(addr); err != nil {
		return fmt.Errorf("%s %q is not host:port: write it like 127.0.0.1:0", flag, addr)
	}
	return nil
}

// readLines sends each line, and then why there are no more. A read from a terminal
// cannot be interrupted, so after ctx its goroutine lasts until that read returns.
func readLines(ctx context.Context, input io.Reader) (<-chan string, <-chan error) {
	lines, ended := make(chan string), make(chan error, 1)
	go func() {
		scanner := bufio.NewScanner(input)
		for scanner.Scan() {
			select {
			case lines <- scanner.Text():
			case <-ctx.Done():
				return
			}
		}
		ended <- scanner.Err()
	}()
	return lines, ended
}
