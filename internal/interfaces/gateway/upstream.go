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
	// staleConnWindow is about a round trip across the world. An idle connection that fails this
	// soon after reuse was already being closed, so the provider never read the request.
	staleConnWindow = 500 * time.Millisecond
)

var errIdleTimeout = errors.New("it was silent for too long")

// upstream is a request to a provider, and its response once the header has arrived.
type upstream struct {
	*http.Response
	// sent says that the whole request was written.
	sent atomic.Bool
	// staleConn says that it was written to an idle connection that the provider was closing.
	staleConn bool

	cancel context.CancelCauseFunc
	// idleTimer cancels the request when the provider sends nothing for too long. The gateway
	// sends no keep-alive events of its own, which would hide a dead provider from the caller.
	idleTimer *time.Timer
	// callerLeft is called when the caller disconnects, and unwatch stops watching for that.
	callerLeft func()
	unwatch    func() bool
}

// mayHaveArrived reports whether the provider may have received a request that got no response.
func (up *upstream) mayHaveArrived() bool { return up.sent.Load() && !up.staleConn }

// send forwards the caller's request with a body. If the caller disconnects, the response
// stays readable for the drain time. The result must be closed, even after an error.
func (x *exchange) send(body []byte, drain time.Duration) (*upstream, error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	up := &upstream{cancel: cancel}
	up.idleTimer = time.AfterFunc(x.provider.Timeout.Duration, func() { cancel(errIdleTimeout) })
	up.callerLeft = sync.OnceFunc(func() {
		go func() {
			select {
			case <-time.After(drain):
			case <-x.closing.Done():
			case <-ctx.Done():
			}
			cancel(context.Canceled)
		}()
	})
	up.unwatch = context.AfterFunc(x.r.Context(), up.callerLeft)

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
	target := x.provider.target(x.path, x.r.URL.RawQuery)
	request := http.Request{Method: x.r.Method, URL: target, Header: forwardedHeader(x.r.Header)}
	out := request.WithContext(httptrace.WithClientTrace(ctx, trace))
	out.Host = out.URL.Host
	if x.provider.GastoKey != "" {
		out.Header.Set("Gasto-Key", x.provider.GastoKey)
	}
	releaseBody := setBody(out, body)
	if err := x.provider.authorize(out, body); err != nil {
		return up, err
	}

	var err error
	up.Response, err = x.transport.RoundTrip(out) //nolint:bodyclose // up.close closes it
	releaseBody()
	if !x.mayResend {
		x.releaseMemory()
	}
	if err != nil {
		up.staleConn = ctx.Err() == nil && time.Since(reused) < staleConnWindow
		return up, x.upstreamError(errors.Join(context.Cause(ctx), err))
	}
	return up, nil
}

// upstreamError logs an upstream failure, and returns an error for the caller that
// does not reveal the provider's address.
func (x *exchange) upstreamError(err error) error {
	what := "broke off"
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		what = "cannot be reached"
	} else if errors.Is(err, errIdleTimeout) {
		what = fmt.Sprint("sent nothing for ", x.provider.Timeout.Duration)
	}
	if x.r.Context().Err() == nil {
		x.log.Warn("a provider "+what, "provider", x.provider.Name, "error", err)
	}
	message := fmt.Sprintf("the provider %s %s; the server's log has more", x.provider.Name, what)
	return callerError{wire.BadGateway, message}
}

func (up *upstream) close() {
	up.unwatch()
	up.idleTimer.Stop()
	if up.Response != nil {
		_ = up.Body.Close() // it was only read
	}
	up.cancel(nil)
}

// forwardedHeader returns the headers that go on to the provider. The transport asks
// for gzip itself and decompresses it, since a reply must be read to be metered.
func forwardedHeader(in http.Header) http.Header {
	out := make(http.Header, len(in)+1)
	copyEndToEnd(out, in, func(name string) bool {
		return !strings.HasPrefix(name, "Gasto-") && name != "Accept-Encoding" && name != "Expect" && name != "Content-Length"
	})
	// A browser sends the dashboard's session cookie to every path.
	if strings.Contains(strings.Join(out["Cookie"], ";"), "gasto") {
		delete(out, "Cookie")
	}
	if out["User-Agent"] == nil {
		out["User-Agent"] = []string{""} // otherwise Go sends its own
	}
	return out
}

// copyEndToEnd copies all but the hop-by-hop headers. If wanted is not nil, it
// copies only the headers that wanted accepts.
func copyEndToEnd(to, from http.Header, wanted func(name string) bool) {
	for name, values := range from {
		switch name {
		case "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate", "Proxy-Authorization",
			"Te", "Trailer", "Transfer-Encoding", "Upgrade":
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

// readBuffers holds the buffers for reading responses. Each open stream uses one.
var readBuffers = sync.Pool{New: func() any { return new([16 << 10]byte) }}

// relay forwards a response to the caller without buffering it. Each chunk goes
// through filter, which returns the bytes to forward.
func (x *exchange) relay(up *upstream, filter func(chunk []byte, last bool) ([]byte, error)) error {
	header := x.w.Header()
	copyEndToEnd(header, up.Header, nil)
	if header["Content-Type"] == nil {
		header["Content-Type"] = nil // otherwise Go guesses one
	}
	x.w.WriteHeader(up.StatusCode)
	// Only a stream is flushed after each chunk. Other responses are sent in as few writes as possible.
	streaming := up.ContentLength < 0 || strings.Contains(header.Get("Content-Type"), "stream")
	connected := true
	write := func(chunk []byte) {
		if !connected {
			return
		}
		_ = x.control.SetWriteDeadline(time.Now().Add(writeTimeout)) // harmless if deadlines are not supported
		_, err := x.w.Write(chunk)
		if err == nil && streaming {
			err = x.control.Flush()
		}
		if err != nil {
			connected = false
			up.callerLeft()
		}
		_ = x.control.SetWriteDeadline(time.Time{}) // in HTTP/2 the deadline would end a stream that is merely idle
	}
	if streaming {
		write(nil)
	}

	buffer := readBuffers.Get().(*[16 << 10]byte)
	defer readBuffers.Put(buffer)
	for {
		n, readErr := up.Body.Read(buffer[:])
		up.idleTimer.Reset(x.provider.Timeout.Duration)
		forward, err := filter(buffer[:n], readErr != nil)
		if err != nil {
			x.log.Error("a call could not be written down, and its answer was cut", "provider", x.provider.Name, "error", err)
			return errTruncated
		}
		if len(forward) > 0 {
			write(forward)
		}
		switch {
		case errors.Is(readErr, io.EOF):
			return nil
		case readErr != nil:
			_ = x.control.Flush() // give the caller all that arrived, if it is still connected
			return errTruncated
		}
	}
}
