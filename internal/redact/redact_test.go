package redact_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/redact"
)

func TestTextMasksByPattern(t *testing.T) {
	for in, want := range map[string]string{
		`redis://app:hunter2@cache:6379/0: refused`:                 `redis://xxxxx@cache:6379/0: refused`,
		`redis://:hunter2@[::1]:6379`:                               `redis://xxxxx@[::1]:6379`,
		`nats://tok@a:4222,nats://b:4222,nats://u:p@c`:              `nats://xxxxx@a:4222,nats://b:4222,nats://xxxxx@c`,
		`postgres://app:p@s/s#w?d@db/orders`:                        `postgres://xxxxx@db/orders`,
		`postgres://app:two words@db/orders`:                        `postgres://xxxxx@db/orders`,
		"parse `postgres://app:a@b c@db/orders`: bad":               "parse `postgres://xxxxx@db/orders`: bad",
		`parse "redis://:pa/ss@db": invalid port ":pa" after host`:  `parse "redis://xxxxx@db": invalid port ":xxxxx" after host`,
		`parse "redis://:pw@db:port": invalid port ":port" after h`: `parse "redis://xxxxx@db:port": invalid port ":port" after h`,
		`parse "redis://app:pa": invalid port ":pa" after host`:     `parse "redis://app:xxxxx": invalid port ":xxxxx" after host`,
		`https://u:pw@api/users/@me`:                                `https://xxxxx@api/xxxxx`,
		`Post "https://rpc:8443/v2/KEY": EOF`:                       `Post "https://rpc:8443/xxxxx": EOF`,
		`dial WSS://rpc/KEY: refused, see http://[::1]:80?k=KEY.`:   `dial WSS://rpc/xxxxx: refused, see http://[::1]:80?xxxxx.`,
		`parse "https://rpc/two words": bad (https://rpc#KEY)`:      `parse "https://rpc/xxxxx": bad (https://rpc#xxxxx)`,
		`Get "rpc.io/v2/KEY": unsupported protocol scheme ""`:       `Get "rpc.io/xxxxx": unsupported protocol scheme ""`,
		`Get "htp://rpc/KEY": unsupported protocol scheme "htp"`:    `Get "htp://rpc/xxxxx": unsupported protocol scheme "htp"`,
		`Get "https:/rpc/v2/KEY": http: no Host in request URL`:     `Get "https:/rpc/xxxxx": http: no Host in request URL`,
		`open app:hunter2@tcp(db:3306)/orders`:                      `open xxxxx@tcp(db:3306)/orders`,
		`Get "https://api/v1?api_key=abc&page=2&token=d": EOF`:      `Get "https://api/xxxxx": EOF`,
		`nats://a?api_key=abc&page=2&token=d`:                       `nats://a?api_key=xxxxx&page=2&token=xxxxx`,
		`host=db password=a&b;c sslmode=disable`:                    `host=db password=xxxxx sslmode=disable`,
		"parse `host=db password = hunter2`: bad":                   "parse `host=db password = xxxxx`: bad",
		`password='it\'s two' user=app`:                             `password='xxxxx' user=app`,
		`Server=db;Pwd=a;Client_Secret=b;User Id=app`:               `Server=db;Pwd=xxxxx;Client_Secret=xxxxx;User Id=app`,
		`{"access_token": "abc", "host": "db"}`:                     `{"access_token": "xxxxx", "host": "db"}`,
		`Authorization: Basic dTpw`:                                 `Authorization: Basic xxxxx`,
		`rejected Bearer eyJh.eyJz.c2ln by api`:                     `rejected Bearer xxxxx by api`,
	} {
		if got := redact.Text(in); got != want {
			t.Errorf("Text(%s)\n got %s\nwant %s", in, got, want)
		}
		if again := redact.Text(want); again != want {
			t.Errorf("masking %s again gave %s", want, again)
		}
	}
}

func TestTextLeavesOrdinaryCauses(t *testing.T) {
	for _, s := range []string{
		"",
		"dial tcp 127.0.0.1:5432: connect: connection refused",
		`password authentication failed for user "app"`,
		"WRONGPASS invalid username-password pair",
		"invalid token: bearer token expired",
		"redis://cache:6379: refused, write to ops@example.com",
		`Get "https://api:8443/": EOF`,
		"unix:///run/redis@main.sock",
		"go.uber.org/fx@v1.24.0/app.go:31 bypass=true key=orders password= user=app",
	} {
		if got := redact.Text(s, ""); got != s {
			t.Errorf("Text(%s) = %s", s, got)
		}
	}
}

func TestTextMasksGivenSecrets(t *testing.T) {
	got := redact.Text(`abcdef, a "b, a+%22b, a%20%22b, a \"b`, "abcd", "cdef", `a "b`)
	if want := "xxxxx, xxxxx, xxxxx, xxxxx, xxxxx"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestParseErrorsKeepNoPieceOfAPassword(t *testing.T) {
	const odd = ` @/?%:"'\&=,[]`
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		password := ""
		for range 1 + random.IntN(3) {
			password += "QQ" + string(odd[random.IntN(len(odd))])
		}
		_, err := url.Parse("redis://app:" + password + "QQ@cache:6379/0")
		if err == nil {
			continue
		}
		if got := redact.Error(err).Error(); strings.Contains(got, "QQ") || !strings.Contains(got, "cache:6379") {
			t.Fatalf("%v\nbecame %s", err, got)
		}
	}
}

func TestError(t *testing.T) {
	if redact.Error(nil, "x") != nil || redact.Error(io.EOF, "x") != io.EOF { //nolint:errorlint // identity is the promise
		t.Error("an error with nothing to mask was replaced")
	}
	cause := &url.Error{Op: "Get", URL: "https://api?token=abc", Err: io.EOF}
	err := redact.Error(fmt.Errorf("as hunter2: %w", cause), "hunter2")
	if want := `as xxxxx: Get "https://api?xxxxx": EOF`; err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	if found, _ := errs.As[*url.Error](err); found != cause || !errors.Is(err, io.EOF) {
		t.Error("errors.Is or errors.As lost the cause")
	}
	if errors.Unwrap(err) != nil {
		t.Error("Unwrap exposes the unmasked message")
	}
}
