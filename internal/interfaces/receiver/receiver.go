// Package receiver accepts OTLP exports over HTTP and gRPC. It acknowledges an export
// only once its calls are stored, and its errors tell the exporter whether to retry.
//
// Start with receiver.receive. Package otlp does the decoding.
package receiver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/features/senders"
	"github.com/gasto-dev/gasto/internal/formats/source/otlp"
	"github.com/gasto-dev/gasto/internal/interfaces/server"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// readTimeout is the time for a body to arrive, and storeTimeout for its calls to
	// be stored. Exporters time out sooner than that, and resend.
	readTimeout  = time.Minute
	storeTimeout = 30 * time.Second
	// lastSeenPeriod is how far `gasto doctor` may lag behind the senders.
	lastSeenPeriod = time.Second
)

// services has the gRPC service of each signal.
var services = [...]struct {
	signal otlp.Signal
	name   string
}{
	{otlp.SignalLogs, "logs.v1.LogsService"},
	{otlp.SignalTraces, "trace.v1.TraceService"},
	{otlp.SignalMetrics, "metrics.v1.MetricsService"},
}

type receiver struct {
	meter    *meter.Meter
	ledger   *ledger.Ledger
	lastSeen *senders.Recorder
	log      *throttledLog
	silent   silentSenders
	memory   memoryBudget
	// These are semaphores. Decoding allocates many times the body's size, so there is
	// at most one decoder for each CPU, and only one for large bodies.
	decoders, largeDecoder chan struct{}
}

// Mount adds OTLP's routes to a server.
func Mount(ctx context.Context, s *server.Server) error {
	lastSeen, err := s.Senders.NewRecorder(ctx)
	if err != nil {
		return err
	}
	r := &receiver{
		meter: s.Meter, ledger: s.Ledger, lastSeen: lastSeen, log: newThrottledLog(s.Log),
		silent:   silentSenders{since: map[silentSender]time.Time{}},
		decoders: make(chan struct{}, runtime.GOMAXPROCS(0)), largeDecoder: make(chan struct{}, 1),
	}
	s.Every(server.Job{Name: "arrivals", Period: lastSeenPeriod, Run: func(ctx context.Context) error {
		r.logSilentSenders(metricsAhead)
		return lastSeen.Save(ctx)
	}})
	s.AtClose(func(ctx context.Context) error {
		r.logSilentSenders(0)
		return lastSeen.Save(ctx)
	})
	for _, service := range services {
		s.Handle(r.route("/v1/"+string(service.signal), service.signal, httpTransport{}))
		s.Handle(r.route("/opentelemetry.proto.collector."+service.name+"/Export", service.signal, grpcTransport{}))
	}
	return nil
}

// transport reads a request and writes its response, over HTTP or over gRPC.
type transport interface {
	read(*http.Request, *reservation) ([]byte, otlp.Encoding, error)
	accept(http.ResponseWriter, *http.Request, partialSuccess)
	reject(http.ResponseWriter, *http.Request, exportError)
}

// partialSuccess is the body of a successful response. If nothing was rejected, the message is a warning.
type partialSuccess struct {
	signal   otlp.Signal
	rejected int64
	message  string
}

// exportError is an error that is sent to the exporter, with its HTTP status.
type exportError struct {
	status  int
	message string
}

func (r exportError) Error() string { return r.message }

var (
	errOverloaded = exportError{
		http.StatusTooManyRequests, "gasto has more exports under way than it has memory for; try again",
	}
	errNotStored = exportError{
		http.StatusServiceUnavailable, "gasto could not store this; try again, and see the server's log",
	}
)

func (r *receiver) route(path string, signal otlp.Signal, t transport) server.Route {
	refuse := func(w http.ResponseWriter, request *http.Request, key *access.Key, failure exportError) {
		r.lastSeen.RecordRejection(key, failure.message)
		r.log.warn(key, fmt.Sprint(failure.status), "refused an export",
			slog.String("path", path), slog.String("reason", failure.message))
		t.reject(w, request, failure)
	}
	return server.Route{
		Pattern: "POST " + path, Need: access.Write,
		Refuse: func(w http.ResponseWriter, request *http.Request, failure server.AuthFailure) {
			refuse(w, request, failure.Key, exportError{failure.Status, failure.Message})
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			key := server.Caller(request.Context())
			// Every real connection supports deadlines.
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout))
			result, err := r.receive(request, key, signal, t)
			failure, refused := errors.AsType[exportError](err)
			switch {
			case err == nil:
				t.accept(w, request, result)
			case refused:
				refuse(w, request, key, failure)
			case request.Context().Err() != nil: // the sender has disconnected
				t.reject(w, request, errNotStored)
			default:
				r.log.warn(nil, "store", "could not store an export", slog.Any("error", err))
				refuse(w, request, key, errNotStored)
			}
		}),
	}
}

func (r *receiver) receive(
	request *http.Request, key *access.Key, signal otlp.Signal, t transport,
) (partialSuccess, error) {
	memory := r.memory.reserve()
	defer memory.release()
	body, encoding, err := t.read(request, memory)
	if err != nil {
		return partialSuccess{}, err
	}
	ctx, cancel := context.WithTimeout(request.Context(), storeTimeout)
	defer cancel()
	delivery, err := r.decode(ctx, signal, encoding, body)
	if err != nil {
		return partialSuccess{}, err
	}
	if err := memory.grow(callBytes * (len(delivery.Sightings) + len(delivery.Runs))); err != nil {
		return partialSuccess{}, err
	}
	// An agent's total is reconciled with the gateway's calls, and the latest of those may not be booked yet.
	if slices.ContainsFunc(delivery.Sightings, func(s *spend.Sighting) bool { return s.Kind == spend.Summed }) {
		if err := r.ledger.CatchUp(ctx); err != nil {
			return partialSuccess{}, err
		}
	}
	if len(delivery.Sightings)+len(delivery.Runs) > 0 {
		err := r.meter.RecordTelemetry(ctx, key, delivery.Batch)
		if errors.Is(err, meter.ErrBadCall) {
			return partialSuccess{}, exportError{http.StatusBadRequest, err.Error()}
		}
		if err != nil {
			return partialSuccess{}, err
		}
	}

	advice := r.noteSenders(key, signal, delivery)
	if delivery.Rejected > 0 {
		r.lastSeen.RecordRejection(key, delivery.Reason)
		r.log.warn(key, "part", "rejected a part of an export",
			slog.Int64("records", delivery.Rejected), slog.String("reason", delivery.Reason))
		return partialSuccess{signal, delivery.Rejected, delivery.Reason}, nil
	}
	return partialSuccess{signal: signal, message: advice}, nil
}

func (r *receiver) decode(
	ctx context.Context, signal otlp.Signal, encoding otlp.Encoding, body []byte,
) (otlp.Delivery, error) {
	slots := r.decoders
	if len(body) > smallBytes {
		slots = r.largeDecoder
	}
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return otlp.Delivery{}, errOverloaded
	}
	delivery, err := otlp.Decode(signal, encoding, body, spend.InstantOf(time.Now()))
	switch {
	case errors.Is(err, otlp.ErrTooLarge):
		err = exportError{http.StatusRequestEntityTooLarge, err.Error()}
	case err != nil:
		err = exportError{http.StatusBadRequest, err.Error()}
	}
	return delivery, err
}
