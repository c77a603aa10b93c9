package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A service is one API's conventions.
type service struct {
	format      string         // the format that it answers in
	path        *regexp.Regexp // the shape of its URLs
	variables   []string       // where its own tools look for a token; the first one set wins
	tokenHeader string
	bearer      bool   // whether "Bearer" precedes the token
	tokenKind   string // which of the vendor's several kinds of token it takes
}

const ofrepPath = "/ofrep/v1/evaluate/flags"

var (
	ofrep = &service{
		format:      "ofrep",
		path:        regexp.MustCompile(ofrepPath + `/?$`),
		tokenHeader: "Authorization",
		bearer:      true,
	}
	launchDarklySDK = &service{
		format:      "launchdarkly",
		path:        regexp.MustCompile(`/sdk/latest-all/?$`),
		variables:   []string{"LAUNCHDARKLY_SDK_KEY", "LD_SDK_KEY"},
		tokenKind:   `LaunchDarkly's SDK data takes a server-side SDK key, which begins with "sdk-"`,
		tokenHeader: "Authorization",
	}
	launchDarklyREST = &service{
		format:      "launchdarkly",
		path:        regexp.MustCompile(`/api/v2/flags/[^/]+/?$`),
		variables:   []string{"LAUNCHDARKLY_ACCESS_TOKEN", "LD_ACCESS_TOKEN"},
		tokenKind:   "LaunchDarkly's REST API takes an access token, not an SDK key",
		tokenHeader: "Authorization",
	}
	unleash = &service{
		format:      "unleash",
		path:        regexp.MustCompile(`/api/client/features/?$`),
		variables:   []string{"UNLEASH_API_TOKEN"},
		tokenKind:   "Unleash takes a backend (client) token, not a frontend one",
		tokenHeader: "Authorization",
	}
	flagsmith = &service{
		format:      "flagsmith",
		path:        regexp.MustCompile(`(/api/v1/flags|/environment-document)/?$`),
		variables:   []string{"FLAGSMITH_ENVIRONMENT_KEY", "FLAGSMITH_ENVIRONMENT"},
		tokenKind:   `Flagsmith's environment document takes a server-side key, which begins with "ser."`,
		tokenHeader: "X-Environment-Key",
	}
	webServer = &service{tokenHeader: "Authorization", bearer: true}

	services = []*service{ofrep, launchDarklySDK, launchDarklyREST, unleash, flagsmith}

	savedFile = regexp.MustCompile(`(?i)\.(json|ya?ml|toml)$`)
)

// detect tells the service behind a path. A forced format rules the other services out.
func detect(format, path string) *service {
	if savedFile.MatchString(path) {
		return webServer
	}
	for _, s := range services {
		if (format == "" || format == s.format) && s.path.MatchString(path) {
			return s
		}
	}
	for _, s := range services {
		if format == s.format {
			return s
		}
	}
	return webServer
}

// An endpoint is the request for a source's first page, without its credentials.
type endpoint struct {
	service *service
	url     *url.URL
	method  string
	header  http.Header
	body    []byte
	query   url.Values // what the URL of every page must hold
}

func newEndpoint(cfg Config, given *url.URL) (endpoint, error) {
	u := *given
	u.User, u.Fragment = nil, ""
	e := endpoint{
		service: detect(cfg.Format, u.Path),
		url:     &u,
		method:  http.MethodGet,
		header:  http.Header{"User-Agent": {cmp.Or(cfg.UserAgent, "flagaudit")}},
	}
	if e.service != webServer {
		e.header.Set("Accept", "application/json")
	}
	var err error
	switch e.service {
	case ofrep:
		e.url = completeOFREP(e.url)
		e.method = http.MethodPost
		e.header.Set("Content-Type", "application/json")
		e.body, err = ofrepBody(cfg.Context)
	case launchDarklyREST:
		e.header.Set("LD-API-Version", "20240415")
		e.url = withLargestPages(u)
		e.query, err = launchDarklyQuery(cfg.Environment, u.Query())
	}
	return e, err
}

// withQuery adds the endpoint's parameters to u. It leaves other queries as they
// were typed, since they may be signed.
func (e endpoint) withQuery(u url.URL) *url.URL {
	if len(e.query) > 0 {
		query := u.Query()
		maps.Copy(query, e.query)
		u.RawQuery = query.Encode()
	}
	return &u
}

// completeOFREP adds what a base URL lacks of the bulk endpoint's path.
func completeOFREP(u *url.URL) *url.URL {
	path := strings.TrimRight(u.Path, "/")
	for given := ofrepPath; ; given = given[:strings.LastIndex(given, "/")] {
		if strings.HasSuffix(path, given) {
			complete := *u
			complete.Path, complete.RawPath = path+ofrepPath[len(given):], ""
			return &complete
		}
	}
}

func ofrepBody(given map[string]any) ([]byte, error) {
	evaluation := map[string]any{"targetingKey": "flagaudit"}
	maps.Copy(evaluation, given)
	body, err := json.Marshal(map[string]any{"context": evaluation})
	if err != nil {
		return nil, fmt.Errorf("the evaluation context is not JSON: %w: correct --context", err)
	}
	return body, nil
}

// launchDarklyQuery asks for the rules, which LaunchDarkly omits without env and summary=0.
// The filterEnv of its version notes is no parameter, but a field of filter, for other filters.
func launchDarklyQuery(environment string, given url.Values) (url.Values, error) {
	query := url.Values{"env": {environment}, "summary": {"0"}}
	switch inURL := given.Get("env"); {
	case environment == "" && inURL == "":
		return nil, errors.New("LaunchDarkly's REST API gives the rules of one environment: choose it with --environment")
	case environment == "":
		query["env"] = given["env"]
	case inURL != "" && !slices.Contains(given["env"], environment):
		return nil, fmt.Errorf("the URL's env parameter differs from --environment %q: drop one of them", environment)
	}
	return query, nil
}

// withLargestPages saves requests, which LaunchDarkly limits in windows of ten
// seconds. Its default is 20 flags to a page. Its links carry the limit on.
func withLargestPages(u url.URL) *url.URL {
	if query := u.Query(); !query.Has("limit") {
		query.Set("limit", "100")
		u.RawQuery = query.Encode()
	}
	return &u
}
