//go:build !linux

package servers

import "os/exec"

// Outside Linux the tests themselves must not run as root.

func handOver(string) error { return nil }

func dropRoot(*exec.Cmd) {}
