package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"
)

// DefaultAddress is on loopback, at the port of OTLP over HTTP.
const DefaultAddress = "127.0.0.1:4318"

// windowsAddressInUse is WSAEADDRINUSE, which Go does not take for EADDRINUSE.
const windowsAddressInUse = syscall.Errno(10048)

// Listener is an open port.
type Listener struct {
	net.Listener
	// URL is where a program on this machine reaches it.
	URL string
	// Exposed says that other machines can reach it without TLS.
	Exposed bool
	tls     *tls.Config
}

// Listen opens a port, with TLS if it is given a certificate's and a key's files.
func Listen(ctx context.Context, address, certFile, keyFile string) (*Listener, error) {
	l := &Listener{}
	scheme := "http"
	if certFile != "" {
		certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("cannot use %s and %s as a certificate and its key, in PEM: %w", certFile, keyFile, err)
		}
		l.tls = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
		scheme = "https"
	}

	var err error
	l.Listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, windowsAddressInUse) {
		return nil, fmt.Errorf("%s is in use, perhaps by another gasto or a collector; "+
			"stop that, or choose another port with --listen", address)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; --listen takes an address like %s", err, DefaultAddress)
	}
	bound, err := netip.ParseAddrPort(l.Addr().String())
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	l.Exposed = l.tls == nil && !bound.Addr().IsLoopback()
	if bound.Addr().IsUnspecified() {
		bound = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), bound.Port())
	}
	l.URL = scheme + "://" + bound.String()
	return l, nil
}
