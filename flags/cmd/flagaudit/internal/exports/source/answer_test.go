package source

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestRefusalNamesTheVariable(t *testing.T) {
	for path, variable := range map[string]string{
		"/f.json":                  "FLAGAUDIT_TOKEN",
		ofrepPath:                  "OFREP_HEADERS",
		"/sdk/latest-all":          "LAUNCHDARKLY_SDK_KEY",
		"/api/v2/flags/shop?env=a": "LAUNCHDARKLY_ACCESS_TOKEN",
		"/api/client/features":     "UNLEASH_API_TOKEN",
		"/api/v1/flags/":           "FLAGSMITH_ENVIRONMENT_KEY",
	} {
		s := serve(t, answer(401, ""), answer(403, "the key hunter2... is revoked"))
		load(t, Config{Source: s.URL + path}).wantError(t, "401", "set "+variable, "no token was sent")
		load(t, Config{Source: s.URL + path, Getenv: env{variable: "k=" + secret}.get}).wantError(t, "403", "check "+variable)
		s.wantRequests(t, 2)
	}
}

func TestABaseURLPointsToOFREP(t *testing.T) {
	s := serve(t, answer(404, ""))
	load(t, Config{Source: s.URL}).wantError(t, "404", "add --production-format ofrep")
}

func TestAnswersThatAreNotFlags(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"an HTML page":                        answer(200, "\ufeff\n<html>Sign in</html>", "Content-Type", "application/json"),
		"if it is a login page, set OFREP":    answer(200, "<form>", "Content-Type", "text/html"),
		"an empty body":                       answer(200, "\n"),
		"206 Partial Content":                 answer(206, export),
		"404 Not Found: check the URL; if it": answer(404, "<html>Lost</html>"),
		`("no plan"): check --context`:        answer(400, `{"errorCode":"INVALID_CONTEXT","errorDetails":"no plan"}`),
		`("a\x1b[2J\nb")`:                     answer(410, "a\x1b[2J\nb"),
	} {
		s := serve(t, handler)
		load(t, Config{Source: s.URL + ofrepPath}).wantError(t, want)
		s.wantRequests(t, 1)
	}
}

func TestAnswersThatOnlyLookWrong(t *testing.T) {
	tokens := env{"FLAGAUDIT_TOKEN": secret}
	mislabelled := serve(t, answer(200, export, "Content-Type", "text/html"))
	load(t, Config{Source: mislabelled.URL}).wantPages(t, export)
	load(t, Config{Source: mislabelled.URL, Getenv: env{"FLAGAUDIT_TOKEN": "dark"}.get}).wantPages(t, export)

	environment := `{"api_key":"` + secret + `","feature_states":[]}`
	s := serve(t, answer(200, environment))
	load(t, Config{Source: s.URL + "/api/v1/environment-document/", Getenv: tokens.get}).wantPages(t, environment)
}

func TestEchoedSecretsAreNotShown(t *testing.T) {
	for name, cfg := range map[string]func(host string) Config{
		"token": func(host string) Config {
			return Config{Source: "http://" + host, Getenv: env{"FLAGAUDIT_TOKEN": secret}.get}
		},
		"header": func(host string) Config {
			return Config{Source: "http://" + host + ofrepPath, Getenv: env{"OFREP_HEADERS": "Authorization=Key " + secret}.get}
		},
		"password": func(host string) Config {
			return Config{Source: "http://" + url.UserPassword("me", secret).String() + "@" + host}
		},
		"user": func(host string) Config { return Config{Source: "http://" + url.User(secret).String() + "@" + host} },
		"query": func(host string) Config {
			return Config{Source: "http://" + host + "?access_token=" + url.QueryEscape(secret)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, handler := range []http.HandlerFunc{
				answer(400, "who is "+secret),
				answer(500, "who is "+url.QueryEscape(secret)),
				answer(400, `{"message":"who is `+strings.ReplaceAll(secret, "/", `\/`)+`"}`),
				answer(400, strings.Repeat(".", 190)+secret),
				answer(400, strings.Repeat(" ", 16<<10-8)+secret),
				answer(200, `{"error":"who is `+secret+`"}`),
			} {
				load(t, cfg(serve(t, handler).Listener.Addr().String())).wantError(t)
			}
		})
	}
}
