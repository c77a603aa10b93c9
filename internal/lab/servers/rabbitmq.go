package servers

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// RabbitMQServer is a RabbitMQ child process with data and a port mapper of its own. [User] may do
// all in the virtual host "/". It is safe for concurrent use.
type RabbitMQServer struct {
	// Addr is the host and port for AMQP, and TLSAddr that for AMQP over TLS, with a certificate from Roots.
	Addr, TLSAddr string
	Roots         *x509.CertPool
	// CertFile and KeyFile hold that certificate, which has signed itself, and its key.
	CertFile, KeyFile string

	erlCall, nodeAddr string
	env               []string
}

// RabbitMQ starts a broker, which takes seconds.
func RabbitMQ(tb testing.TB) *RabbitMQServer {
	tb.Helper()
	const debianPackage = "rabbitmq-server"
	// Debian's script on PATH would run the system's own node.
	program := "/usr/lib/rabbitmq/bin/rabbitmq-server"
	if _, err := os.Stat(program); err != nil {
		program = Program(tb, "rabbitmq-server", debianPackage)
	}
	dir, mapperPort, nodePort := tb.TempDir(), SteadyPort(tb), SteadyPort(tb)
	certificate, roots := LoopbackCertificate()
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err != nil {
		tb.Fatal(err)
	}
	write := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			tb.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	write(".erlang.cookie", rand.Text())
	r := &RabbitMQServer{
		Addr: SteadyAddr(tb), TLSAddr: SteadyAddr(tb), Roots: roots,
		CertFile: write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}))),
		KeyFile:  write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
		erlCall:  Program(tb, "erl_call", debianPackage), nodeAddr: loopback(nodePort),
		env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LANG=C.UTF-8", "ERL_EPMD_PORT=" + strconv.Itoa(mapperPort)},
	}
	config := write("rabbitmq.conf", fmt.Sprintf(`listeners.tcp.1 = %s
listeners.ssl.1 = %s
ssl_options.certfile = %s
ssl_options.keyfile = %s
default_user = %s
default_pass = %s
distribution.listener.interface = 127.0.0.1
disk_free_limit.absolute = 1MB
log.console = true
log.file = false
log.connection.level = error
`, r.Addr, r.TLSAddr, r.CertFile, r.KeyFile, User, Password))

	mapper := exec.Command(Program(tb, "epmd", debianPackage), "-d", "-d", "-address", "127.0.0.1", "-port", strconv.Itoa(mapperPort))
	Start(tb, mapper).Await("entering the main select")

	server := exec.Command(program)
	server.Dir = dir
	server.Env = append(slices.Clone(r.env),
		"RUNNING_UNDER_SYSTEMD=true", // The script then becomes the node, which so dies with the test.
		"ERL_FLAGS=+S 1:1 +SDcpu 1:1 +SDio 1 +sbwt none +sbwtdcpu none +sbwtdio none "+
			"-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		"RABBITMQ_SERVER_ERL_ARGS=+P 65536", // The usual ones pin the scheduler to one core.
		"RABBITMQ_NODENAME=rabbit@localhost", "RABBITMQ_DIST_PORT="+strconv.Itoa(nodePort),
		"RABBITMQ_CONFIG_FILE="+config, "RABBITMQ_CONFIG_FILES="+filepath.Join(dir, "conf.d"),
		"RABBITMQ_CONF_ENV_FILE="+filepath.Join(dir, "env.conf"), "RABBITMQ_ADVANCED_CONFIG_FILE="+filepath.Join(dir, "advanced.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE="+write("plugins", "[]."),
		"RABBITMQ_MNESIA_BASE="+filepath.Join(dir, "data"), "RABBITMQ_LOG_BASE="+dir)
	Start(tb, server).Await("Server startup complete")
	return r
}

// Eval evaluates Erlang expressions on the node, the last of which must give ok. It does what
// rabbitmqctl would, without starting a second virtual machine.
func (r *RabbitMQServer) Eval(expressions string) error {
	ctx, cancel := context.WithTimeout(context.Background(), processTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, r.erlCall, "-address", r.nodeAddr, "-h", "lab"+rand.Text(), "-e")
	cmd.Env, cmd.Stdin = r.env, strings.NewReader(expressions+".\n")
	output, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("evaluating %s: %w: %s", expressions, err, output)
	}
	if !strings.Contains(string(output), "{ok, ok}") {
		return fmt.Errorf("evaluating %s: %s", expressions, output)
	}
	return nil
}
