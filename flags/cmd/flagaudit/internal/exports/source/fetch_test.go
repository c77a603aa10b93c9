package source

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
)

func linkTo(next string) http.HandlerFunc {
	return answer(200, export, "Link", "<"+next+`>; rel="next"`)
}

func TestLaunchDarklyPages(t *testing.T) {
	first := `{"items":[1],"_links":{"next":{"href":"/api/v2/flags/shop?offset=20"}}}`
	last := `{"items":[2],"_links":{"self":{"href":"/api/v2/flags/shop?offset=20"}}}`
	s := serve(t, answer(200, first), answer(429, ""), answer(200, last))
	load(t, Config{Source: s.URL + "/api/v2/flags/shop?env=live", Getenv: vendorTokens.get}).wantPages(t, first, last)
	r := s.wantRequests(t, 3)[2]
	if r.uri != "/api/v2/flags/shop?env=live&offset=20&summary=0" ||
		r.header.Get("LD-API-Version") != "20240415" || r.credentials() != "Authorization: ld-api" {
		t.Errorf("the second page was asked for with %+v", r)
	}
}

func TestPagesKeepAProxysPrefix(t *testing.T) {
	for _, tc := range []struct{ first, link, want string }{
		{"/smith/api/v1/environment-document/", "/api/v1/environment-document/?page_id=a%3A1", "/smith/api/v1/environment-document/?page_id=a%3A1"},
		{"/smith/api/v1/environment-document/", "/api/v1/environment-document?page_id=2", "/smith/api/v1/environment-document/?page_id=2"},
		{"/ld/api/v2/flags/shop?env=live", "/api/v2/flags/shop?limit=100&offset=100", "/ld/api/v2/flags/shop?env=live&limit=100&offset=100&summary=0"},
		{"/api/v1/environment-document/", "/?page_id=2", "/?page_id=2"},
		{"/files/all", "/all?page=2", "/all?page=2"},
	} {
		s := serve(t, linkTo(tc.link), flags)
		load(t, Config{Source: s.URL + tc.first}).wantPages(t, export, export)
		if got := s.requests()[1].uri; got != tc.want {
			t.Errorf("from %s, followed %s, want %s", tc.first, got, tc.want)
		}
	}
}

func TestLinkHeader(t *testing.T) {
	for want, headers := range map[string][]string{
		"/d/?page_id=a,b": {"Link", `</d/?page_id=a,b>; rel="next"`},
		"/d/?p=2":         {"Link", `</d/?p=0>; rel=prev, <?p=2>; REL=Next`},
		"/d/two":          {"Link", `</d/>; rel=first`, "Link", `<two>; title="a, b"; rel="last next"`},
	} {
		s := serve(t, answer(200, "a: 1", headers...), answer(200, "b: 2", "Link", `</x>; rel="next-archive"`))
		load(t, Config{Source: s.URL + "/d/"}).wantPages(t, "a: 1", "b: 2")
		if got := s.requests()[1].uri; got != want {
			t.Errorf("followed %q, want %q", got, want)
		}
	}
}

func TestBrokenPagingFailsTheWhole(t *testing.T) {
	other := serve(t, flags)
	for want, handlers := range map[string][]http.HandlerFunc{
		"page 2: the server answered 404":     {linkTo("/2"), answer(404, "")},
		"page 2: the server answered with an": {linkTo("/2"), answer(200, "")},
		"page 2 links to a page that was":     {linkTo("/2"), linkTo("/1#again")},
		"another host, port or scheme":        {linkTo(other.URL + "/2?k=" + secret)},
		"next page is not a valid URL":        {linkTo("/%zz" + secret)},
		"over 1000 pages": {func(w http.ResponseWriter, r *http.Request) {
			n, _ := strconv.Atoi(r.URL.Path[1:])
			w.Header().Del("Connection")
			linkTo(fmt.Sprint("/", n+1))(w, r)
		}},
	} {
		load(t, Config{Source: serve(t, handlers...).URL + "/1"}).wantError(t, want)
	}
	other.wantRequests(t, 0)
}

func TestSizeLimit(t *testing.T) {
	zipped := func(size int64) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			z, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			defer z.Close()
			_, _ = io.CopyN(z, endless{}, size) // the client hangs up at its limit
		}
	}
	announce := func(size int) http.HandlerFunc { return answer(200, "", "Content-Length", strconv.Itoa(size)) }
	for name, handlers := range map[string][]http.HandlerFunc{
		"announced":    {announce(document.MaxSize + 1)},
		"over pages":   {linkTo("/2"), announce(document.MaxSize - len(export) + 1)},
		"decompressed": {linkTo("/2"), zipped(document.MaxSize)},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, handlers...)
			load(t, Config{Source: s.URL}).wantError(t, "64 MiB")
			s.wantRequests(t, len(handlers))
		})
	}
}
