//go:build !linux

package servers

import "os/exec"

// Outside Linux a child outlives a test binary that is killed, and package net takes the fork lock itself.

func dieWithParent(*exec.Cmd) {}

func holdForks() (release func()) { return func() {} }
