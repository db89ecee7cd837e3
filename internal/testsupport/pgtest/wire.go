package pgtest

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
)

// Wire stands between gasto and a server, and breaks when it is told to.
type Wire struct {
	// URL reaches the server through the wire.
	URL string

	down  atomic.Bool
	fault atomic.Pointer[Fault]
}

// Fault breaks a connection at a commit, so that its sender gets no answer.
type Fault struct {
	// After is what the transaction must have sent.
	After string
	// Delivered lets the server have the commit.
	Delivered bool
	// Lasting refuses all traffic from then on, until Mend.
	Lasting bool
}

// Tap lays a wire to the server at a URL.
func Tap(t testing.TB, server string) *Wire {
	t.Helper()
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	target := address.Host
	query := address.Query()
	query.Set("sslmode", "disable")
	address.Host = listener.Addr().String()
	address.RawQuery = query.Encode()
	w := &Wire{URL: address.String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go w.carry(client, target)
		}
	}()
	return w
}

// Break sets the fault for the next commit that it fits.
func (w *Wire) Break(f Fault) { w.fault.Store(&f) }

// Broke reports whether the fault has happened.
func (w *Wire) Broke() bool { return w.fault.Load() == nil }

// Mend ends a lasting fault.
func (w *Wire) Mend() { w.down.Store(false) }

func (w *Wire) carry(client net.Conn, target string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	answered := make(chan struct{})
	go func() {
		_, _ = io.Copy(client, server) // until either side hangs up
		close(answered)
	}()
	defer func() { _ = server.Close() }()

	var commit []byte // the name under which COMMIT was prepared
	armed := false
	for buffer := make([]byte, 1<<20); ; {
		n, err := client.Read(buffer)
		if err != nil || w.down.Load() {
			return
		}
		sent, f := buffer[:n], w.fault.Load()
		armed = f != nil && (armed || bytes.Contains(sent, []byte(f.After)))
		if name, _, found := bytes.Cut(sent, []byte("\x00COMMIT\x00")); found {
			commit = append(bytes.Clone(name[5:]), 0) // after the message's type and length
		} else if armed && commit != nil && bytes.Contains(sent, commit) && w.fault.CompareAndSwap(f, nil) {
			w.down.Store(f.Lasting)
			_ = client.Close()
			if f.Delivered {
				_, _ = server.Write(sent)
				<-answered
			}
			return
		}
		if _, err := server.Write(sent); err != nil {
			return
		}
	}
}
