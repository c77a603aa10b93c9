package source

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestCredentialsStayWithTheirOrigin(t *testing.T) {
	tokens := env{"FLAGAUDIT_TOKEN": secret, "OFREP_HEADERS": "X-Tenant=" + secret}
	for _, tc := range []struct{ user, path string }{
		{"", "/api/v1/flags/"}, {"", "/sdk/latest-all"}, {"", ofrepPath}, {"me:hunter2@", "/f.json"},
	} {
		t.Run(tc.path, func(t *testing.T) {
			away := serve(t, func(w http.ResponseWriter, r *http.Request) {
				redirect(307, r.URL.Query().Get("back"))(w, r)
			})
			home := serve(t, redirect(307, "/moved?sig=hunter2"), func(w http.ResponseWriter, r *http.Request) {
				redirect(307, away.URL+"?back=http://"+r.Host)(w, r)
			}, flags)
			src := "http://" + tc.user + home.Listener.Addr().String() + tc.path
			load(t, Config{Source: src, Getenv: tokens.get}).wantPages(t, export)

			seen := home.wantRequests(t, 3)
			if seen[1].credentials() == "" {
				t.Error("a redirect within the origin lost the credentials")
			}
			for _, r := range []request{away.wantRequests(t, 1)[0], seen[2]} {
				if r.credentials() != "" || strings.Contains(fmt.Sprint(r), "hunter2") {
					t.Errorf("a credential was sent on: %+v", r)
				}
			}
		})
	}
}

func TestSameOrigin(t *testing.T) {
	home := &url.URL{Scheme: "https", Host: "flags.test"}
	for other, want := range map[string]bool{
		"https://FLAGS.test:443/x": true,
		"https://flags.test:8443":  false,
		"https://eu.flags.test":    false,
		"http://flags.test:443":    false,
	} {
		if u, _ := url.Parse(other); sameOrigin(home, u) != want {
			t.Errorf("%s: want %v", other, want)
		}
	}
}

func TestTLS(t *testing.T) {
	plain := serve(t, flags)
	secure := start(t, httptest.NewTLSServer, flags, redirect(302, plain.URL))
	cfg := Config{Source: secure.URL, Getenv: env{"FLAGAUDIT_TOKEN": secret}.get}
	_, err := Load(t.Context(), cfg)
	outcome{err: err}.wantError(t, "certificate")

	trusting := secure.Client().Transport.(*http.Transport)
	if _, err := fetch(t.Context(), cfg, trusting); err != nil {
		t.Fatal(err)
	}
	_, err = fetch(t.Context(), cfg, trusting)
	outcome{err: err}.wantError(t, "not encrypted")
	plain.wantRequests(t, 0)
}

func TestRedirectsThatLeadNowhere(t *testing.T) {
	locked := serve(t, answer(401, ""))
	portal := serve(t, answer(200, "<!DOCTYPE html><title>Welcome</title>"))
	for _, tc := range []struct {
		path    string
		handler http.HandlerFunc
		want    string
	}{
		{"/f", redirect(302, "/users/sign_in?next="+secret), ", a login page: check FLAGAUDIT_TOKEN"},
		{"/f", redirect(302, portal.URL+"/start"), ", which answered with an HTML page"},
		{"/f", redirect(302, locked.URL), "credentials are not sent on"},
		{"/f", redirect(302, "/f"), "after 10 other redirects"},
		{"/f", redirect(302, "/%zz?state=hunter2"), "Location header"},
		{ofrepPath, redirect(301, "/"+secret), "drops the evaluation context"},
	} {
		load(t, Config{Source: serve(t, tc.handler).URL + tc.path, Getenv: env{"FLAGAUDIT_TOKEN": secret}.get}).wantError(t, tc.want)
	}
}
