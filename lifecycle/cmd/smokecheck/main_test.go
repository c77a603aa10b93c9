package main

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestBadUsageIsExit2AndAsksNothing(t *testing.T) {
	const probe = "http://shop.test/readyz"
	unused := transportFunc(func(*http.Request) (*http.Response, error) {
		t.Fatal("a request was made")
		return nil, errors.ErrUnsupported
	})
	for want, lines := range map[string][][]string{
		"--revision is missing or empty": {
			nil, {probe}, {"--revision=", probe}, {"--revision", " \n", probe},
			{"--revision", probe}, {"--revision", "--attempts=1", probe},
		},
		"line break":              {{"--revision=a\nb", probe}},
		"needs an argument":       {{probe, "--revision"}},
		"URL is missing":          {{"--revision=a"}},
		"with --also":             {{"--revision=a", probe, probe}},
		"must start with http://": {{"--revision=a", "shop.test/readyz"}, {"--revision=a", "completion"}},
		"names no host":           {{"--revision=a", "https:///readyz"}},
		"the address is empty":    {{"--revision=a", ""}, {"--revision=a", "--also=", probe}},
		"--also number 2":         {{"--revision=a", "--also=/a", "--also=b", probe}},
		"--attempts":              {{"--revision=a", "--attempts=0", probe}},
		"--consecutive":           {{"--revision=a", "--consecutive=0", probe}},
		"--interval":              {{"--revision=a", "--interval=-1s", probe}, {"--revision=a", "--interval=10", probe}},
		"--timeout":               {{"--revision=a", "--timeout=0", probe}},
		"unknown flag":            {{"--revision=a", "--retries=3", probe}},
	} {
		for _, args := range lines {
			smokecheckOver(t.Context(), unused, args...).want(t, exitUsage, want, "smokecheck --help")
		}
	}
}

func TestHelpAndVersion(t *testing.T) {
	smokecheck(t, "--help").want(t, exitPassed, "Examples:", "--consecutive N", "Exit codes")
	smokecheck(t, "--version").want(t, exitPassed, "smokecheck version ")
}

func TestCtrlCEndsTheProcess(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent an interrupt on Windows")
	}
	asked, interrupt := context.WithTimeout(t.Context(), time.Minute)
	defer interrupt()
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	})
	cmd := exec.CommandContext(asked, os.Args[0], "--revision=new", "--timeout=1h", silent)
	cmd.Env = append(os.Environ(), asCommand+"=1")
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = time.Minute
	said, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exitFailed || !strings.Contains(string(said), "interrupt") {
		t.Errorf("ended with %v, and said %q", err, said)
	}
}
