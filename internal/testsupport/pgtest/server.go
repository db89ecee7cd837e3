package pgtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Binaries names the folder that holds initdb and pg_ctl.
const Binaries = "GASTO_TEST_POSTGRES_BIN"

// Server is a server of one test's own, which may therefore stop it.
type Server struct {
	URL string

	t    testing.TB
	dir  string
	port int
}

// Start makes a server on loopback, or skips the test if there are no binaries.
func Start(t testing.TB) *Server {
	t.Helper()
	if os.Getenv(Binaries) == "" {
		t.Skip("this needs " + Binaries)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{t: t, port: free.Addr().(*net.TCPAddr).Port}
	s.URL = fmt.Sprintf("postgres://gasto@127.0.0.1:%d/postgres", s.port)
	// The test's own folder is closed to the user that the server may run as.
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
	_ = free.Close() // and the server says so if that failed
	s.Resume()
	return s
}

// Crash stops the server without a checkpoint or a word to its clients.
func (s *Server) Crash() { s.run("pg_ctl", "stop", "--mode=immediate") }

// Resume starts the server, and waits until it has recovered.
func (s *Server) Resume() {
	s.run("pg_ctl", "start", "--log=log", fmt.Sprintf("--options=-h 127.0.0.1 -p %d -k ''", s.port))
}

// nobody is the user that a server runs as in the place of root, which it refuses.
const nobody = 65534

func (s *Server) command(name string, args ...string) *exec.Cmd {
	args = append([]string{filepath.Join(os.Getenv(Binaries), name)}, args...)
	if os.Getuid() == 0 {
		args = append([]string{"setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups"}, args...)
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
