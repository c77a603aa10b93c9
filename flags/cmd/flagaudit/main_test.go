package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/readyfx/readyfx/internal/long"
)

const (
	check         = "check --production flags.json "
	pin           = "pin --production flags.json --pins pins.json "
	checkWithPins = check + "--pins pins.json "
	verdict       = " flags change behaviour if the flag service is unreachable"

	shopPins = `{
  "version": 1,
  "flags": {
    "batch-size": {"value": 9007199254740993},
    "use-grpc": {"value": true}
  }
}
`
)

func TestAForgottenPinFileIsPointedOut(t *testing.T) {
	s := newShop(t)
	s.write("pins.json", shopPins)
	s.run(check, 1, "run flagaudit pin and pass its file to --pins")
}

func TestPinningFixesTheAudit(t *testing.T) { pinningFixesTheAudit(newShop(t)) }

func TestPinningFixesTheAuditWithTheRealSDK(t *testing.T) {
	long.Test(t)
	pinningFixesTheAudit(newShopWithRealSDK(t))
}

func pinningFixesTheAudit(s *shop) {
	s.run(check+"./app", 1, `app/app.go:10: error: "use-grpc" falls back to its default false, but production serves true`, "\n2 of 3"+verdict+"\n")
	s.run(pin+"./app", 0, `added   "use-grpc": true`, "wrote 2 pins to pins.json")
	s.wantFile("pins.json", shopPins)
	if got := s.run(checkWithPins+"--strict ./app", 0); got != "0 of 3"+verdict+"\n" {
		s.Errorf("a clean audit wrote %q", got)
	}

	edited := strings.ReplaceAll(strings.ReplaceAll(shopPins, "  ", "\t"), "\n", "\r\n")
	s.write("pins.json", edited)
	s.run(pin+"./app", 0, "pins.json is up to date")
	s.wantFile("pins.json", edited)

	s.write("flags.json", strings.Replace(s.read("flags.json"), `"defaultVariant": "on"`, `"defaultVariant": "off"`, 1))
	s.run(checkWithPins+"--format sarif ./app", 1, `"uri": "app/app.go"`, "its pin true (pins.json:5)")
	s.run(pin+"./app", 0, `changed "use-grpc": true -> false`)
	s.wantFile("pins.json", strings.NewReplacer("true", "false", "\n", "\r\n").Replace(shopPins))
}

func TestDynamicKeys(t *testing.T) {
	s := newShop(t)
	s.run(pin+"--all", 0, `added   "spare"`)
	s.run(checkWithPins, 0, "dynamic/dynamic.go:12: warning", "pins.json:5: warning", verdict+"; 1 unresolved site\n")
	s.run(checkWithPins+"--strict --format json", 1, `"errors": 2`)
	s.write("dynamic/dynamic.go", strings.Replace(s.read("dynamic/dynamic.go"), "// The key", "//flagaudit:ignore The key", 1))
	s.run(checkWithPins+"--strict", 0, verdict+"\n")
}

func TestFix(t *testing.T) {
	s := newShop(t)
	before := strings.ReplaceAll(s.read("app/app.go"), "\n", "\r\n")
	s.write("app/app.go", before)
	s.run(check+"--fix --tags extra --strict ./app", 1,
		`app/app.go:10: fixed: the default of "use-grpc": false -> true`, `did you mean "use-grpc"?`, "0 of 4"+verdict)
	s.wantFile("app/app.go", strings.NewReplacer("false", "true", "50", "9007199254740993").Replace(before))

	s.write("app/app.go", before)
	if out := s.run(check+"--fix --format json ./app", 0, `"findings": []`); !json.Valid([]byte(out)) {
		t.Errorf("not JSON: %s", out)
	}
}

func TestFixRewritesASecondFallbackToo(t *testing.T) {
	s := newShop(t)
	const code = `package app

import "github.com/open-feature/go-sdk/openfeature"

func UseGRPC(c *openfeature.Client, e openfeature.EvaluationContext) bool {
	on, err := c.BooleanValue(nil, "use-grpc", false, e)
	if err != nil {
		return false
	}
	return on
}
`
	s.write("app/app.go", code)
	s.run(check+"./app", 1, "falls back to false on an error (app/app.go:8)", "2 errors", "1 of 1"+verdict)
	s.run(check+"--fix ./app", 0, "0 of 1"+verdict)
	s.wantFile("app/app.go", strings.ReplaceAll(code, "false", "true"))

	s.write("app/app.go", strings.Replace(code, "if err != nil {\n\t\treturn false\n\t}\n\treturn on", "return err == nil && on", 1))
	s.run(check+"--fix ./app", 1, "falls back to false on an error (app/app.go:7)", "1 of 1"+verdict)
}

func TestFirstPinFileOfCodeThatEmbedsIt(t *testing.T) {
	s := newShop(t)
	s.write("app/pins.go", "package app\n\nimport _ \"embed\"\n\n//go:embed pins.json\nvar Pins []byte\n")
	s.write("other.json", `{"other": true}`)
	s.run("pin --production other.json --pins app/pins.json ./app", 2, "none of the code's keys")
	if _, err := os.Stat("app/pins.json"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a failed run left a pin file: %v", err)
	}
	s.run("pin --production flags.json --pins app/pins.json ./app", 0)
	s.wantFile("app/pins.json", shopPins)
}

func TestListAndValues(t *testing.T) {
	s := newShop(t)
	s.run("list", 0, `app/app.go:11          "batch-size"  int      50`, "dynamic/dynamic.go:12  ? ")
	s.stdin = s.read("flags.json")
	s.run("values --production -", 0, `"theme"       caller  the caller's default`)
	s.run("values --production flags.json --format json", 0, `"value": 9007199254740993`)
	s.run("-C app list --format json", 0, `"file": "app.go"`)
}

func TestURLGetsTheContext(t *testing.T) {
	s := newShop(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Context json.RawMessage }
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"flags": [{"key": "echo", "reason": "STATIC", "value": %s}]}`, request.Context)
	}))
	defer server.Close()
	s.run("values --production "+server.URL+"/ofrep/v1/evaluate/flags --context targetingKey=7 --context a=b=c,d --context n:=7", 0,
		`{"a":"b=c,d","n":7,"targetingKey":"7"}`)
}

func TestBadInputLeavesThePinsAlone(t *testing.T) {
	s := newShop(t)
	const pins = `{"version": 1, "flags": {"use-grpc": {"value": false}}}`
	s.write("pins.json", pins)
	s.write("other.json", `{"other": true}`)
	s.write("none.json", `{"flags": {}}`)
	s.write("login.json", "<!DOCTYPE html><html><body>Sign in</body></html>")
	s.write("cut.json", s.read("flags.json")[:150])
	s.must(os.Mkdir("broken", 0o700))
	s.write("broken/broken.go", "package broken\n\nvar _ int = \"\"\n")
	for args, want := range map[string]string{
		"flags.json ./empty":      "no OpenFeature call site",
		"flags.json ./broken":     "broken.go:3",
		"other.json ./app":        "other.json has 1 flag and none of the code's keys",
		"none.json ./broken":      "none.json: ",
		"login.json ./broken":     "login.json: ",
		"cut.json ./broken":       "cut.json: ",
		"absent.json ./broken":    "absent.json: ",
		"flags.json --context a":  "KEY=VALUE",
		"flags.json --timeout 0s": "above zero",
		"flags.json -C absent":    "absent",
	} {
		for _, command := range []string{"check", "pin --all"} {
			s.run(command+" --pins pins.json --production "+args, 2, want)
			s.wantFile("pins.json", pins)
		}
	}
	s.run("list ./empty", 2, "no OpenFeature call site")
	s.run(check+"--pins absent.json ./broken", 2, "absent.json does not exist")
	s.run(check+"--pins= ./broken", 2, "--pins is empty")
	s.run("pin --production flags.json --pins absent/pins.json ./broken", 2, "its folder is not there")
	s.write("pins.json", pins[:30])
	s.run(pin+"./broken", 2, "pin file pins.json: line 1")
	s.wantFile("pins.json", pins[:30])
}

func TestCommandLine(t *testing.T) {
	s := &shop{T: t}
	s.run("", 2, "name a command")
	s.run("chekc", 2, "Did you mean", "check")
	s.run("check", 2, `"production"`, "flagaudit check --help")
	s.run("pin --production x", 2, `"pins"`)
	s.run("list --format sarif", 2, "choose one of text, json")
	s.run("values --production x ./...", 2, "./...")
	s.run("--version", 0, "flagaudit version ")
	s.run("check --help", 0, "Examples:")
	s.run("completion zsh", 0, "#compdef flagaudit")
	s.run("__complete check --format s", 0, "sarif")
	s.run("__complete values --production-format f", 0, "flagd")
}

func TestInterrupt(t *testing.T) {
	s := newShop(t)
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer server.Close()
	s.write("pins.json", shopPins)
	var stderr strings.Builder
	code := run(ctx, findOnce, []string{"pin", "--pins", "pins.json", "--production", server.URL}, nil, io.Discard, &stderr)
	if code != exitFailed || stderr.String() != "flagaudit: interrupted\n" {
		t.Errorf("exit code %d: %s", code, &stderr)
	}
	s.wantFile("pins.json", shopPins)
}

func TestProgress(t *testing.T) {
	for _, tt := range []struct {
		start func(io.Writer) *progress
		takes time.Duration
		want  string
	}{
		{newProgress, time.Minute, ""},
		{func(w io.Writer) *progress { return startProgress(w, 9) }, progressEvery / 2, ""},
		{func(w io.Writer) *progress { return startProgress(w, 9) }, 1200 * time.Millisecond, "\r0s loadi\r1s loadi\r        \r"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			p := tt.start(&out)
			p.set("loading")
			time.Sleep(tt.takes)
			p.stop()
			if out.String() != tt.want {
				t.Errorf("got %q, want %q", &out, tt.want)
			}
		})
	}
}
