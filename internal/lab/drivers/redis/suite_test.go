//go:build long

package redis_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

type (
	setup   = conformance.Setup[*redis.Client]
	faulty  = conformance.Misconfiguration[*redis.Client]
	proxies = []*faultproxy.Proxy
)

func redisAt(addr string) deps.Driver[*redis.Client] {
	return redisdep.Driver(servers.URL("redis", addr))
}

func plainAt(addr string) *redis.Client {
	return redis.NewClient(&redis.Options{Addr: addr, Username: servers.User, Password: servers.Password})
}

func TestDriver(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) setup {
		store := servers.Redis(t)
		proxy := conformance.Proxy(t, store.Addr())
		url := servers.URL("redis", proxy.Addr())
		r := newSetup[*redis.Client](t, proxies{proxy}, store)
		r.Source = redisdep.Driver(fmt.Sprint(url, "?pool_size=", poolSize))
		r.Misconfigured = map[string]faulty{
			"empty":          {Driver: redisdep.Driver(""), Says: "empty"},
			"malformed":      {Driver: redisdep.Driver("redis://app:hunter2/s3cret@" + proxy.Addr()), Says: "percent-encode"},
			"wrong password": {Driver: redisdep.Driver("redis://app:hunter2@" + proxy.Addr()), Says: "check the credentials"},
			"no password":    {Driver: redisdep.Driver("redis://" + proxy.Addr()), Says: "check the credentials"},
			"wrong database": {Driver: redisdep.Driver(url + "/99"), Says: "check the database number"},
		}
		return r
	})
}

func TestProvided(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) setup {
		store := servers.Redis(t)
		proxy := conformance.Proxy(t, store.Addr())
		r := newSetup[*redis.Client](t, proxies{proxy}, store)
		r.Source = redisdep.Provided()
		provide(&r, func(password string) *redis.Client {
			return redis.NewClient(&redis.Options{
				Addr: proxy.Addr(), Username: servers.User, Password: password, PoolSize: poolSize,
			})
		})
		return r
	})
}

// overTLS starts a server with a TLS port, and returns its address and an option that trusts it.
func overTLS(t *testing.T, wantsClientCertificate string) (addr string, trust func(*redis.Options)) {
	certificate, roots := servers.LoopbackCertificate()
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	conformance.Must(t, err)
	file, port := filepath.Join(t.TempDir(), "server.pem"), strconv.Itoa(servers.SteadyPort(t))
	conformance.Must(t, os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	servers.Redis(t, "tls-port "+port, fmt.Sprintf("tls-cert-file %q", file), fmt.Sprintf("tls-key-file %q", file),
		fmt.Sprintf("tls-ca-cert-file %q", file), "tls-auth-clients "+wantsClientCertificate)
	return "127.0.0.1:" + port, func(o *redis.Options) { o.TLSConfig.RootCAs = roots }
}

func TestAMissingClientCertificateIsMisconfigured(t *testing.T) {
	t.Parallel()
	addr, trust := overTLS(t, "yes")
	conformance.WantMisconfigured(t, redisdep.Driver(servers.URL("rediss", addr), trust), "check the client certificate")
}

func TestFaultsOverTLS(t *testing.T) {
	t.Parallel()
	addr, trust := overTLS(t, "no")
	proxy := conformance.Proxy(t, addr)
	url := servers.URL("rediss", proxy.Addr())

	conformance.WantMisconfigured(t, redisdep.Driver(url), "trusted certificates")

	handle, _ := conformance.Watch(t, redisdep.Driver(url, trust))
	surviveFaults(t, proxy, handle)
}
