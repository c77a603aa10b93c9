package servers

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// PgBouncer starts a pooler in transaction mode before the PostgreSQL server at upstream, and
// returns its address. Any database name leads to "postgres", each with a pool of its own, and
// [User] may use the admin console. Each setting is a line such as "default_pool_size = 2".
func PgBouncer(tb testing.TB, upstream string, settings ...string) string {
	tb.Helper()
	program := Program(tb, "pgbouncer", "pgbouncer", "/usr/sbin")
	addr := SteadyAddr(tb)
	host, port, _ := net.SplitHostPort(addr)
	upstreamHost, upstreamPort, _ := net.SplitHostPort(upstream)
	dir := sharedDir(tb, "readyfx-pgbouncer")
	for name, text := range map[string]string{
		"users.txt": fmt.Sprintf("%q %q\n", User, Password),
		"pgbouncer.ini": fmt.Sprintf(`[databases]
* = host=%s port=%s dbname=postgres
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = md5
auth_file = users.txt
admin_users = %s
pool_mode = transaction
max_client_conn = 1000
ignore_startup_parameters = extra_float_digits
log_connections = 0
log_disconnections = 0
%s
`, upstreamHost, upstreamPort, host, port, User, strings.Join(settings, "\n")),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			tb.Fatal(err)
		}
	}
	if err := handOver(dir); err != nil {
		tb.Fatal(err)
	}
	cmd := exec.Command(program, "pgbouncer.ini")
	cmd.Dir = dir
	dropRoot(cmd)
	Start(tb, cmd).Await("process up")
	return addr
}

// sharedDir is tb.TempDir for another user, to whom the parent of that one is closed, or for a
// server that outlives the test that has started it.
func sharedDir(tb testing.TB, pattern string) string {
	tb.Helper()
	dir, err := os.MkdirTemp("", pattern)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}
