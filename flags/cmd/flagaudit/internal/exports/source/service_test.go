package source

import (
	"maps"
	"strings"
	"testing"
)

var vendorTokens = env{
	"OFREP_HEADERS":             "Authorization=Bearer%20ofrep+1==, X-API-Key = k\n",
	"LAUNCHDARKLY_SDK_KEY":      " ld-sdk\r\n",
	"LAUNCHDARKLY_ACCESS_TOKEN": "ld-api",
	"UNLEASH_API_TOKEN":         "*:production.unleash",
	"FLAGSMITH_ENVIRONMENT_KEY": "ser.smith",
}

func (r request) credentials() string {
	var sent []string
	for _, name := range []string{"Authorization", "X-Api-Key", "X-Environment-Key"} {
		if value := r.header.Get(name); value != "" {
			sent = append(sent, name+": "+value)
		}
	}
	return strings.Join(sent, "; ")
}

func TestEachServiceIsAskedInItsOwnWay(t *testing.T) {
	const (
		bearer       = "Authorization: Bearer own"
		bare         = "Authorization: own"
		ofrepVendor  = "Authorization: Bearer ofrep+1==; X-Api-Key: k"
		ofrepGeneric = bearer + "; X-Api-Key: k"
	)
	for _, tc := range []struct {
		format, path    string
		asked           string // "" is a GET of path
		vendor, generic string // what is sent without and with FLAGAUDIT_TOKEN
	}{
		{"", ofrepPath, "POST " + ofrepPath, ofrepVendor, ofrepGeneric},
		{"ofrep", "", "POST " + ofrepPath, ofrepVendor, ofrepGeneric},
		{"ofrep", "/team/?a=b", "POST /team" + ofrepPath + "?a=b", ofrepVendor, ofrepGeneric},
		{"ofrep", "/ofrep/v1/", "POST " + ofrepPath, ofrepVendor, ofrepGeneric},
		{"ofrep", "/saved.JSON", "", "", bearer},
		{"", "/sdk/latest-all", "", "Authorization: ld-sdk", bare},
		{"", "/api/v2/flags/shop?summary=1&tag=a", "GET /api/v2/flags/shop?env=live&limit=100&summary=0&tag=a", "Authorization: ld-api", bare},
		{"launchdarkly", "/api/v2/flags/shop", "GET /api/v2/flags/shop?env=live&limit=100&summary=0", "Authorization: ld-api", bare},
		{"", "/api/v2/flags/shop?limit=5&filter=filterEnv:live", "GET /api/v2/flags/shop?env=live&filter=filterEnv%3Alive&limit=5&summary=0", "Authorization: ld-api", bare},
		{"launchdarkly", "/mirror", "", "", bare},
		{"launchdarkly", "/saved.yaml", "", "", bearer},
		{"", "/team/api/client/features", "", "Authorization: *:production.unleash", bare},
		{"", "/api/v1/flags/", "", "X-Environment-Key: ser.smith", "X-Environment-Key: own"},
		{"", "/api/v1/environment-document/", "", "X-Environment-Key: ser.smith", "X-Environment-Key: own"},
		{"flagsmith", "/api/client/features", "", "", "X-Environment-Key: own"},
		{"flipt", "/api/v1/flags", "", "", bearer},
		{"", "/flags/?z=%7e&a", "", "", bearer},
	} {
		t.Run(tc.format+tc.path, func(t *testing.T) {
			s := serve(t, flags)
			tokens := maps.Clone(vendorTokens)
			cfg := Config{Source: s.URL + tc.path, Format: tc.format, Environment: "live", Getenv: tokens.get}
			load(t, cfg).wantPages(t, export)
			tokens["FLAGAUDIT_TOKEN"] = "own\n"
			load(t, cfg).wantPages(t, export)

			seen := s.wantRequests(t, 2)
			if tc.asked == "" {
				tc.asked = "GET " + tc.path
			}
			if got := seen[0].method + " " + seen[0].uri; got != tc.asked {
				t.Errorf("asked %q, want %q", got, tc.asked)
			}
			for i, want := range []string{tc.vendor, tc.generic} {
				if got := seen[i].credentials(); got != want {
					t.Errorf("sent %q, want %q", got, want)
				}
			}
		})
	}
}

func TestOtherWaysToGiveACredential(t *testing.T) {
	for _, tc := range []struct{ user, path, variable, value, want string }{
		{"", "/sdk/latest-all", "LD_SDK_KEY", "k", "Authorization: k"},
		{"", "/api/v2/flags/shop?env=live", "LD_ACCESS_TOKEN", "k", "Authorization: k"},
		{"", "/api/v1/flags/", "FLAGSMITH_ENVIRONMENT", "k", "X-Environment-Key: k"},
		{"", "/f.json", "FLAGAUDIT_TOKEN", "Bearer k", "Authorization: Bearer k"},
		{"me:pw@", "/f.json", "FLAGAUDIT_TOKEN", "k", "Authorization: Basic bWU6cHc="},
		{"me:pw@", "/api/v1/flags/", "FLAGAUDIT_TOKEN", "k", "Authorization: Basic bWU6cHc=; X-Environment-Key: k"},
	} {
		s := serve(t, flags)
		src := "http://" + tc.user + s.Listener.Addr().String() + tc.path
		load(t, Config{Source: src, Getenv: env{tc.variable: tc.value}.get}).wantPages(t, export)
		if got := s.requests()[0].credentials(); got != tc.want {
			t.Errorf("%+v: sent %q", tc, got)
		}
	}
}

func TestOFREPContext(t *testing.T) {
	for want, given := range map[string]map[string]any{
		`{"context":{"targetingKey":"flagaudit"}}`:           nil,
		`{"context":{"seats":3,"targetingKey":"flagaudit"}}`: {"seats": 3},
		`{"context":{"targetingKey":"u1"}}`:                  {"targetingKey": "u1"},
	} {
		s := serve(t, answer(503, ""), redirect(307, "/moved"), flags)
		load(t, Config{Source: s.URL + ofrepPath, Context: given, UserAgent: "flagaudit/1"}).wantPages(t, export)
		for _, r := range s.wantRequests(t, 3) {
			if r.body != want || r.header.Get("Content-Type") != "application/json" || r.header.Get("User-Agent") != "flagaudit/1" {
				t.Errorf("sent %+v, want the body %s", r, want)
			}
		}
	}
}

func TestARefusalNamesTheKindOfToken(t *testing.T) {
	for path, want := range map[string]string{
		"/sdk/latest-all":               "server-side SDK key",
		"/api/v2/flags/shop?env=live":   "an access token, not an SDK key",
		"/api/client/features":          "backend (client) token",
		"/api/v1/environment-document/": `begins with "ser."`,
	} {
		for _, status := range []int{401, 403} {
			load(t, Config{Source: serve(t, answer(status, "")).URL + path, Getenv: vendorTokens.get}).wantError(t, want)
		}
	}
}
