package servers

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

const parentVar = "READYFX_LAB_PARENT"

// A copy of this binary starts a child and is killed. The child holds a pipe, which closes at its end.
func TestAProcessEndsWithAKilledTestBinary(t *testing.T) {
	if os.Getenv(parentVar) != "" {
		child := exec.Command("sleep", "120")
		child.ExtraFiles = []*os.File{os.NewFile(3, "pipe")}
		Start(t, child)
		fmt.Println("started")
		time.Sleep(processTimeout)
		return
	}
	closed, held, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer closed.Close()
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), parentVar+"=1", "TMPDIR="+t.TempDir()), []*os.File{held}
	parent := Start(t, cmd)
	held.Close()
	parent.Await("started")
	if parent.Stop(os.Kill) == nil {
		t.Error("Stop does not report the kill")
	}
	if err := closed.SetReadDeadline(time.Now().Add(processTimeout)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(closed); err != nil {
		t.Errorf("the child outlives the test binary: %v", err)
	}
}
