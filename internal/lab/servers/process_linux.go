package servers

import (
	"cmp"
	"os/exec"
	"syscall"
)

// dieWithParent has the kernel kill cmd if the test binary dies. Where the kernel shares the CPU by
// session, cmd also gets a share of its own.
func dieWithParent(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Pdeathsig = true, cmp.Or(cmd.SysProcAttr.Pdeathsig, syscall.SIGKILL)
}

// holdForks keeps this process from starting children until release is called.
func holdForks() (release func()) {
	syscall.ForkLock.RLock()
	return syscall.ForkLock.RUnlock
}
