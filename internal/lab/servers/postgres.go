package servers

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"testing/fstest"
)

// PostgresServer is a PostgreSQL child process with a cluster of its own. [User] is its superuser,
// and its only database is "postgres". It is not safe for concurrent use.
type PostgresServer struct {
	tb       testing.TB
	program  string
	dir      string
	addr     string
	settings []string
	process  *Process
}

// Postgres starts a server. Each setting is a name=value, such as "max_connections=5".
func Postgres(tb testing.TB, settings ...string) *PostgresServer {
	tb.Helper()
	p := &PostgresServer{tb: tb, settings: settings}
	initdb, err := filepath.EvalSymlinks(Program(tb, "initdb", "postgresql", "/usr/lib/postgresql/*/bin"))
	p.must(err)
	p.addr = SteadyAddr(tb)
	p.program = filepath.Join(filepath.Dir(initdb), "postgres")
	cluster, err := newCluster(initdb)
	p.must(err)

	p.dir = sharedDir(tb, "readyfx-postgres")
	p.must(os.CopyFS(p.dir, cluster))
	p.must(handOver(p.dir))
	p.Start()
	return p
}

// Addr returns the server's host and port, which outlast a restart.
func (p *PostgresServer) Addr() string { return p.addr }

// URL returns the URL of the database as reached at addr, which is Addr or a proxy's. It has a
// query, so further parameters follow an &.
func (p *PostgresServer) URL(addr string) string {
	return URL("postgres", addr) + "/postgres?sslmode=disable"
}

// Start starts a stopped server on its old port and data, and waits until it takes connections.
func (p *PostgresServer) Start() {
	p.tb.Helper()
	host, port, _ := net.SplitHostPort(p.addr)
	args := []string{"-D", p.dir, "-h", host, "-p", port}
	for _, setting := range append([]string{
		"unix_socket_directories=", "fsync=off", "synchronous_commit=off", "full_page_writes=off",
		"shared_buffers=2MB", "max_connections=50", "autovacuum=off", "dynamic_shared_memory_type=mmap",
	}, p.settings...) {
		args = append(args, "-c", setting)
	}
	cmd := exec.Command(p.program, args...)
	cmd.Dir = p.dir
	dropRoot(cmd)
	p.process = Start(p.tb, cmd)
	p.tb.Cleanup(p.Stop) // A kill would leave its shared memory behind.
	p.process.Await("database system is ready to accept")
}

// StartAsStandby is Start for a server that comes back in recovery, and so read-only.
func (p *PostgresServer) StartAsStandby() {
	p.tb.Helper()
	p.must(os.WriteFile(filepath.Join(p.dir, "standby.signal"), nil, 0o600))
	p.must(handOver(p.dir))
	p.Start()
}

// Stop makes a fast shutdown, which ends every session, and waits for it.
func (p *PostgresServer) Stop() {
	p.tb.Helper()
	if err := p.process.Stop(os.Interrupt); err != nil {
		p.tb.Errorf("stopping %v", err)
	}
}

func (p *PostgresServer) must(err error) {
	p.tb.Helper()
	if err != nil {
		p.tb.Fatalf("postgres: %v", err)
	}
}

// template is initdb's output, made once for a test binary. It is kept in memory because no test
// outlives the others to remove a folder.
var template struct {
	once  sync.Once
	files fstest.MapFS
	err   error
}

func newCluster(initdb string) (fs.FS, error) {
	template.once.Do(func() { template.files, template.err = runInitdb(initdb) })
	return template.files, template.err
}

func runInitdb(initdb string) (fstest.MapFS, error) {
	dir, err := os.MkdirTemp("", "readyfx-initdb")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "password"), []byte(Password), 0o600); err != nil {
		return nil, err
	}
	if err := handOver(dir); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*processTimeout)
	defer cancel()
	// SCRAM's key stretching takes much of a check's time under the race detector.
	cmd := exec.CommandContext(ctx, initdb, "-D", "data", "-U", User, "--pwfile=password", "--auth=md5",
		"--no-sync", "--no-locale", "--encoding=UTF8", "--wal-segsize=1")
	cmd.Dir = dir
	dropRoot(cmd)
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}

	data, files := os.DirFS(filepath.Join(dir, "data")), fstest.MapFS{}
	return files, fs.WalkDir(data, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if name == "base/1" || name == "base/4" { // The template databases are two thirds of the files.
			return fs.SkipDir
		}
		files[name] = &fstest.MapFile{Mode: entry.Type()}
		if !entry.IsDir() {
			files[name].Data, err = fs.ReadFile(data, name)
		}
		return err
	})
}
