package pgtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// BinVariable is the environment variable that names the folder with initdb and pg_ctl.
const BinVariable = "GASTO_TEST_POSTGRES_BIN"

// Server is a PostgreSQL server that belongs to one test, which may therefore stop it.
type Server struct {
	URL string

	t    testing.TB
	dir  string
	port int
}

// Start makes a server on loopback, or skips the test if there are no binaries.
func Start(t testing.TB) *Server {
	t.Helper()
	if os.Getenv(BinVariable) == "" {
		t.Skip("this needs " + BinVariable)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{t: t, port: free.Addr().(*net.TCPAddr).Port}
	s.URL = fmt.Sprintf("postgres://gasto@127.0.0.1:%d/postgres", s.port)
	// The user that the server may run as has no access to the test's own folder.
	if s.dir, err = os.MkdirTemp("", "gasto-postgres"); err == nil && os.Getuid() == 0 {
		err = os.Chown(s.dir, nobody, nobody)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = s.command("pg_ctl", "stop", "--mode=immediate").Run() // it may be stopped already
		_ = os.RemoveAll(s.dir)
	})
	s.run("initdb", "--username=gasto", "--auth=trust", "--no-sync")
	_ = free.Close() // If this fails, so does the server's start.
	s.Resume()
	return s
}

// Crash stops the server without a checkpoint, and without notifying its clients.
func (s *Server) Crash() { s.run("pg_ctl", "stop", "--mode=immediate") }

// Resume starts the server, and waits until it has recovered.
func (s *Server) Resume() {
	s.run("pg_ctl", "start", "--log=log", fmt.Sprintf("--options=-h 127.0.0.1 -p %d -k ''", s.port))
}

// nobody is the user that the server runs as when the tests run as root, which PostgreSQL refuses.
const nobody = 65534

func (s *Server) command(name string, args ...string) *exec.Cmd {
	args = append([]string{filepath.Join(os.Getenv(BinVariable), name)}, args...)
	if os.Getuid() == 0 {
		asNobody := []string{"setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups"}
		args = append(asNobody, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = s.dir
	cmd.Env = []string{"PGDATA=data"}
	return cmd
}

func (s *Server) run(name string, args ...string) {
	s.t.Helper()
	if out, err := s.command(name, args...).CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", name, err, out)
	}
}
