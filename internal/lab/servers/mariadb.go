package servers

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// MariaDBServer is a MariaDB child process with data of its own. [User] may do all in the database
// "shop", and "root" may do anything. Both have [Password]. It is not safe for concurrent use.
type MariaDBServer struct {
	tb      testing.TB
	program string
	args    []string
	addr    string
	process *Process
}

// MariaDB starts a server.
func MariaDB(tb testing.TB) *MariaDBServer {
	tb.Helper()
	m := &MariaDBServer{tb: tb, program: Program(tb, "mariadbd", "mariadb-server", "/usr/sbin"), addr: SteadyAddr(tb)}
	dir := tb.TempDir()
	m.args = []string{
		"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--innodb-log-file-size=4M",
		"--innodb-buffer-pool-size=8M", "--innodb-flush-log-at-trx-commit=0", "--innodb-use-native-aio=0", "--debug-no-sync",
	}
	if os.Geteuid() == 0 {
		m.args = append(m.args, "--user=root")
	}
	install := exec.CommandContext(tb.Context(), Program(tb, "mariadb-install-db", "mariadb-server"),
		append(slices.Clone(m.args), "--skip-test-db", "--skip-name-resolve", "--auth-root-authentication-method=normal")...)
	if output, err := install.CombinedOutput(); err != nil {
		tb.Fatalf("mariadb-install-db: %v\n%s", err, output)
	}
	setup := filepath.Join(dir, "setup.sql")
	if err := os.WriteFile(setup, []byte(`CREATE DATABASE IF NOT EXISTS shop;
ALTER USER root@'127.0.0.1' IDENTIFIED BY '`+Password+`';
CREATE USER IF NOT EXISTS `+User+` IDENTIFIED BY '`+Password+`';
GRANT ALL ON shop.* TO `+User+`;
`), 0o600); err != nil {
		tb.Fatal(err)
	}
	host, port, _ := net.SplitHostPort(m.addr)
	m.args = append(m.args, "--bind-address="+host, "--port="+port, "--socket=", "--init-file="+setup,
		"--skip-name-resolve", "--max-connections=2000", "--max-connect-errors=100000", "--log-warnings=1")
	m.Start()
	return m
}

// Addr returns the server's host and port, which outlast a restart.
func (m *MariaDBServer) Addr() string { return m.addr }

// MySQLDSN returns the DSN of the database "shop" at addr, for a user whose password is [Password].
func MySQLDSN(user, addr string) string { return user + ":" + Password + "@tcp(" + addr + ")/shop" }

// Start starts a stopped server on its old port and data, and waits until it takes connections.
func (m *MariaDBServer) Start() {
	m.tb.Helper()
	m.process = Start(m.tb, exec.Command(m.program, m.args...))
	m.process.Await("ready for connections")
}

// Stop kills the server, and waits for its exit.
func (m *MariaDBServer) Stop() {
	_ = m.process.Stop(os.Kill) // The error is the signal.
}
