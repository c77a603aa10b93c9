//go:build long

package providers

import (
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/grpc/credentials/insecure"

	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
)

// A fault is the way in which the source of flags is out.
type fault int

const (
	gone    fault = iota // the server refuses, or the file does not exist
	useless              // the server is frozen, or the file is corrupt
)

// A rig is a real provider and a source of flags of its own.
type rig struct {
	config  flags.Config
	catalog *catalog
	inflict func(fault)
	restore func()
	proxy   *faultproxy.Proxy // nil for a file

	caches    bool // it holds every flag, so it answers through an outage
	oblivious bool // only its next ping tells a frozen server from a quiet one
}

var rigs = map[string]func(*testing.T, *catalog) rig{
	"flagd-rpc": func(t *testing.T, c *catalog) rig {
		r, addr := behindProxy(t, c, serveFlagd(t, c))
		r.config = flagdRPC(addr.Addr().String(), addr.Port())
		return r
	},
	"flagd-in-process": func(t *testing.T, c *catalog) rig {
		r, addr := behindProxy(t, c, serveFlagd(t, c))
		r.config = flagdInProcess(addr.Addr().String(), addr.Port(), insecure.NewCredentials(), pingEvery)
		r.caches, r.oblivious = true, true
		return r
	},
	"flagd-file": onFile,
	"ofrep": func(t *testing.T, c *catalog) rig {
		r, addr := behindProxy(t, c, serveOFREP(t, c))
		r.config = remoteEvaluation("http://" + addr.String())
		return r
	},
}

func behindProxy(t *testing.T, c *catalog, upstream string) (rig, netip.AddrPort) {
	proxy := conformance.Proxy(t, upstream)
	faults := map[fault]func(){gone: proxy.Refuse, useless: proxy.Freeze}
	r := rig{catalog: c, proxy: proxy, inflict: func(f fault) { faults[f]() }, restore: proxy.Restore}
	return r, netip.MustParseAddrPort(proxy.Addr())
}

func onFile(t *testing.T, c *catalog) rig {
	path := filepath.Join(t.TempDir(), "flags.json")
	write := func(text string) {
		conformance.Must(t, os.WriteFile(path+".new", []byte(text), 0o600))
		conformance.Must(t, os.Rename(path+".new", path))
	}
	r := rig{config: flagdFile(path), catalog: c, caches: true}
	r.restore = func() {
		value, _ := c.get()
		write(definitions(value))
	}
	r.inflict = func(f fault) {
		if f == gone {
			conformance.Must(t, os.Remove(path))
		} else {
			write(`{"flags": {"banner": `)
		}
	}
	r.restore()
	return r
}
