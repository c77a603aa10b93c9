//go:build long

package install

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/readyfx/readyfx/internal/lab/servers"
)

const readyfx = "github.com/readyfx/readyfx"

// Each version is published one way only, so the routes can share a module
// cache and neither can pass on the other's download.
const (
	zipVersion = "v0.999.1"
	gitVersion = "v0.999.2"
)

// A release is the checkout, published in a temporary folder.
type release struct {
	source    string // a fresh clone
	proxy     string // the URL of a module proxy with zipVersion alone
	downloads string // the URL of the user's module cache, as a proxy of all other modules
	outside   shell  // reaches no network, and none of the user's go or git settings
}

func publish(t *testing.T) release {
	servers.Program(t, "git", "git")
	checkout, err := filepath.Abs("../../..")
	must(t, err)
	dir := t.TempDir()
	repository := filepath.Join(dir, "readyfx.git")

	user := shell{dir, slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") })}
	user = user.with("GOWORK=off")
	setting := func(name string) string { return user.run(t, "go", "env", name) }
	userCache := setting("GOMODCACHE")
	t.Cleanup(func() { wantNoMadeUpVersion(t, userCache) })

	r := release{
		source:    filepath.Join(dir, "source"),
		proxy:     fileURL(filepath.Join(dir, "proxy")),
		downloads: fileURL(filepath.Join(userCache, "cache", "download")),
	}
	write(t, filepath.Join(dir, "gitconfig"), fmt.Sprintf(gitConfig, os.DevNull, fileURL(repository), "https://"+readyfx))
	r.outside = user.with(
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+filepath.Join(dir, "gitconfig"), "GIT_ALLOW_PROTOCOL=file",
		"GOENV=off", "GOTOOLCHAIN=local", "GOPATH="+filepath.Join(dir, "go"), "GOMODCACHE="+filepath.Join(dir, "modules"),
		"GOPROXY="+r.downloads, "GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=", "GOVCS=*:off",
		// With -trimpath the build cache serves a module cache that is somewhere else in each run.
		"GOCACHE="+setting("GOCACHE"), "GOFLAGS=-trimpath -modcacherw", "CGO_ENABLED=0",
	)

	// The checkout's own repository is not read: it may be shallow, or absent.
	r.outside.run(t, "git", "init", "--bare", repository)
	git := r.outside.in(checkout).with("GIT_DIR="+repository, "GIT_WORK_TREE="+checkout)
	git.run(t, "git", "add", "--all")
	git.run(t, "git", "commit", "--quiet", "--message", "Release")
	git.run(t, "git", "tag", gitVersion)
	r.outside.run(t, "git", "clone", repository, r.source)
	r.writeZip(t, filepath.Join(dir, "proxy", readyfx, "@v"))

	// Should anything look readyfx up, it goes to no proxy and finds git forbidden.
	r.downloadOthers(t, user.with(
		"GONOPROXY="+readyfx+","+setting("GONOPROXY"),
		"GONOSUMDB="+readyfx+","+setting("GONOSUMDB"),
		"GOVCS="+strings.TrimSuffix(readyfx+":off,"+setting("GOVCS"), ","),
	))
	return r
}

const gitConfig = `[user]
	name = Test
	email = test@example.test
[core]
	excludesFile = %q
[url %q]
	insteadOf = %q
`

func (r release) writeZip(t *testing.T, dir string) {
	var archive bytes.Buffer
	must(t, zip.CreateFromDir(&archive, module.Version{Path: readyfx, Version: zipVersion}, r.source))
	goMod, err := os.ReadFile(filepath.Join(r.source, "go.mod"))
	must(t, err)
	write(t, filepath.Join(dir, "list"), zipVersion+"\n")
	write(t, filepath.Join(dir, zipVersion+".info"), fmt.Sprintf(`{"Version": %q}`, zipVersion))
	write(t, filepath.Join(dir, zipVersion+".mod"), string(goMod))
	write(t, filepath.Join(dir, zipVersion+".zip"), archive.String())
}

// downloadOthers fills the user's module cache, by the user's proxy and checksum
// database. A service's own go mod tidy may select versions, for its dependencies'
// tests, that no module here does; so each is tidied once, with readyfx replaced.
func (r release) downloadOthers(t *testing.T, user shell) {
	user.in(r.source).run(t, "go", "mod", "download")
	sums, err := os.ReadFile(filepath.Join(r.source, "go.sum"))
	must(t, err)
	for _, service := range []shell{r.quickstart(t, user), coreService(t, user)} {
		write(t, filepath.Join(service.dir, "go.sum"), string(sums))
		service.run(t, "go", "mod", "edit", "-require", readyfx+"@v0.0.0", "-replace", readyfx+"="+r.source)
		service.run(t, "go", "mod", "tidy")
	}
}

func (r release) quickstart(t *testing.T, s shell) shell {
	return s.newService(t, filepath.Join(r.source, "examples", "quickstart"), "main.go", "pins.json")
}

func (r release) byZip() shell { return r.outside.with("GOPROXY=" + r.proxy + "," + r.downloads) }

func (r release) byGit() shell {
	return r.outside.with("GOPRIVATE="+readyfx, "GOVCS="+readyfx+":git,*:off")
}

func wantNoMadeUpVersion(t *testing.T, cache string) {
	for _, version := range []string{zipVersion, gitVersion} {
		for _, path := range []string{readyfx + "@" + version, "cache/download/" + readyfx + "/@v/" + version + ".mod"} {
			if _, err := os.Stat(filepath.Join(cache, path)); err == nil {
				t.Errorf("the user's module cache has %s", path)
			}
		}
	}
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}
