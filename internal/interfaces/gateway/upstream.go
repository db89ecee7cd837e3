package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gasto-dev/gasto/internal/formats/wire"
)

const (
	// writeTimeout gives up on a caller that has stopped reading.
	writeTimeout = 2 * time.Minute
	// crossing is a round trip across the world. An idle connection that breaks
	// so soon after it is taken up was being closed, and nobody read the request.
	crossing = 500 * time.Millisecond
)

var errSilent = errors.New("it was silent for too long")

// upstream is a request to a provider, with the answer once it has begun.
type upstream struct {
	*http.Response
	// sent says that the provider may have the whole request.
	sent atomic.Bool
	// crossed says that it met the provider's closing of an idle connection.
	crossed bool

	cancel context.CancelCauseFunc
	// silence ends the request when the provider sends nothing. No ping is made
	// up meanwhile, which would hide a dead provider from the caller.
	silence *time.Timer
	// leave notes that the caller has gone, and unwatch stops looking out for that.
	leave   func()
	unwatch func() bool
}

// send forwards the caller's request with a body. The provider is read on for
// readOn after the caller has left. What it returns must be closed, also after an error.
func (x *exchange) send(body []byte, readOn time.Duration) (*upstream, error) {
	up := &upstream{}
	ctx, cancel := context.WithCancelCause(context.Background())
	up.cancel, up.silence = cancel, time.AfterFunc(x.provider.Timeout.Duration, func() { cancel(errSilent) })
	up.leave = sync.OnceFunc(func() {
		go func() {
			select {
			case <-time.After(readOn):
			case <-x.closing.Done():
			case <-ctx.Done():
			}
			cancel(context.Canceled)
		}()
	})
	up.unwatch = context.AfterFunc(x.r.Context(), up.leave)

	var reused time.Time
	trace := &httptrace.ClientTrace{
		GotConn: func(info httptrace.GotConnInfo) {
			reused = time.Time{}
			if info.WasIdle {
				reused = time.Now()
			}
		},
		WroteRequest: func(info httptrace.WroteRequestInfo) { up.sent.Store(info.Err == nil) },
	}
	out := (&http.Request{Method: x.r.Method, URL: x.provider.target(x.path, x.r.URL.RawQuery), Header: forwarded(x.r.Header)}).
		WithContext(httptrace.WithClientTrace(ctx, trace))
	out.Host = out.URL.Host
	if x.provider.GastoKey != "" {
		out.Header.Set("Gasto-Key", x.provider.GastoKey)
	}
	letGo := attach(out, body)
	if err := x.provider.authorize(out, body); err != nil {
		return up, err
	}

	var err error
	up.Response, err = x.transport.RoundTrip(out) //nolint:bodyclose // close does
	letGo()
	if !x.resends {
		x.unclaim()
	}
	if err != nil {
		up.crossed = ctx.Err() == nil && time.Since(reused) < crossing
		return up, x.unreachable(errors.Join(context.Cause(ctx), err))
	}
	return up, nil
}

// unreachable tells the caller no address, since the provider's is the server's own affair.
func (x *exchange) unreachable(err error) error {
	what := "broke off"
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		what = "cannot be reached"
	} else if errors.Is(err, errSilent) {
		what = fmt.Sprint("sent nothing for ", x.provider.Timeout.Duration)
	}
	if x.r.Context().Err() == nil {
		x.log.Warn("a provider "+what, "provider", x.provider.Name, "error", err)
	}
	return refusal{wire.BadGateway, fmt.Sprintf("the provider %s %s; the server's log has more", x.provider.Name, what)}
}

func (up *upstream) close() {
	up.unwatch()
	up.silence.Stop()
	if up.Response != nil {
		_ = up.Body.Close() // it was only read
	}
	up.cancel(nil)
}

// forwarded returns the headers that go on to the provider. The transport asks
// for gzip itself and undoes it, since an answer must be read to be metered.
func forwarded(in http.Header) http.Header {
	out := make(http.Header, len(in)+1)
	copyEndToEnd(out, in, func(name string) bool {
		return !strings.HasPrefix(name, "Gasto-") && name != "Accept-Encoding" && name != "Expect" && name != "Content-Length"
	})
	if strings.Contains(strings.Join(out["Cookie"], ";"), "gasto") { // a browser sends the dashboard's session to every path
		delete(out, "Cookie")
	}
	if out["User-Agent"] == nil {
		out["User-Agent"] = []string{""} // or Go would give its own
	}
	return out
}

// copyEndToEnd leaves out the headers that concern one connection alone. If
// wanted is not nil, it also leaves out those that are not wanted.
func copyEndToEnd(to, from http.Header, wanted func(name string) bool) {
	for name, values := range from {
		switch name {
		case "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate", "Proxy-Authorization", "Te", "Trailer", "Transfer-Encoding", "Upgrade":
		default:
			if wanted == nil || wanted(name) {
				to[name] = values
			}
		}
	}
	for _, value := range from["Connection"] {
		for name := range strings.SplitSeq(value, ",") {
			to.Del(strings.TrimSpace(name))
		}
	}
}

// pieces are for reading answers. Each open stream keeps one.
var pieces = sync.Pool{New: func() any { return new([16 << 10]byte) }}

// relay passes an answer on, each piece at once and through take, which is told
// when a piece is the last.
func (x *exchange) relay(up *upstream, take func(chunk []byte, last bool) ([]byte, error)) error {
	header := x.w.Header()
	copyEndToEnd(header, up.Header, nil)
	if header["Content-Type"] == nil {
		header["Content-Type"] = nil // or Go would guess one
	}
	x.w.WriteHeader(up.StatusCode)
	// An answer of known length is whole already, and is sent in as few writes as it takes.
	live := up.ContentLength < 0 || strings.Contains(header.Get("Content-Type"), "stream")
	listening := true
	write := func(chunk []byte) {
		if !listening {
			return
		}
		_ = x.control.SetWriteDeadline(time.Now().Add(writeTimeout)) // where that cannot be done, nothing is lost
		if _, err := x.w.Write(chunk); err != nil || live && x.control.Flush() != nil {
			listening = false
			up.leave()
		}
		_ = x.control.SetWriteDeadline(time.Time{}) // in HTTP/2 it would end a stream that is only quiet
	}
	if live {
		write(nil)
	}

	piece := pieces.Get().(*[16 << 10]byte)
	defer pieces.Put(piece)
	for {
		n, readErr := up.Body.Read(piece[:])
		up.silence.Reset(x.provider.Timeout.Duration)
		forward, err := take(piece[:n], readErr != nil)
		if err != nil {
			x.log.Error("a call could not be written down, and its answer was cut", "provider", x.provider.Name, "error", err)
			return errCut
		}
		if len(forward) > 0 {
			write(forward)
		}
		switch {
		case errors.Is(readErr, io.EOF):
			return nil
		case readErr != nil:
			_ = x.control.Flush() // the caller gets all that came, if it is there
			return errCut
		}
	}
}
