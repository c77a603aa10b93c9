//go:build !linux

package servers

import "os/exec"

// Outside Linux the tests themselves must not run as root.

func startUnprivileged(cmd *exec.Cmd) error { return cmd.Start() }

func handOver(string) error { return nil }

func dropRoot(*exec.Cmd) {}
