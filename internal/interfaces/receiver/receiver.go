// Package receiver takes OTLP over HTTP and gRPC. It acknowledges a request
// only once its calls are on disk, and refuses in the way that tells an
// exporter whether to try again.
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
	// readTimeout is for a body to arrive, and storeTimeout for its calls to be
	// stored. Exporters give up sooner, and send them again.
	readTimeout  = time.Minute
	storeTimeout = 30 * time.Second
	// arrivalsPeriod is how far `gasto doctor` may lag behind the senders.
	arrivalsPeriod = time.Second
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
	arrivals *senders.Recorder
	log      *quietLog
	suspects suspects
	memory   budget
	// A decoder builds many times the bytes that it reads, so only as many run as
	// can make headway, and one alone on a large body.
	decoders, largeDecoder chan struct{}
}

// Mount adds OTLP's routes to a server.
func Mount(ctx context.Context, s *server.Server) error {
	arrivals, err := s.Senders.NewRecorder(ctx)
	if err != nil {
		return err
	}
	r := &receiver{
		meter: s.Meter, ledger: s.Ledger, arrivals: arrivals, log: newQuietLog(s.Log), suspects: suspects{since: map[suspect]time.Time{}},
		decoders: make(chan struct{}, runtime.GOMAXPROCS(0)), largeDecoder: make(chan struct{}, 1),
	}
	s.Every(server.Job{Name: "arrivals", Period: arrivalsPeriod, Run: func(ctx context.Context) error {
		r.nameSuspects(metricsAhead)
		return arrivals.Save(ctx)
	}})
	s.AtClose(func(ctx context.Context) error {
		r.nameSuspects(0)
		return arrivals.Save(ctx)
	})
	for _, service := range services {
		s.Handle(r.route("/v1/"+string(service.signal), service.signal, overHTTP{}))
		s.Handle(r.route("/opentelemetry.proto.collector."+service.name+"/Export", service.signal, overGRPC{}))
	}
	return nil
}

// transport is a way to carry a request and its answer.
type transport interface {
	read(*http.Request, *claim) ([]byte, otlp.Encoding, error)
	accept(http.ResponseWriter, *http.Request, receipt)
	refuse(http.ResponseWriter, *http.Request, refusal)
}

// receipt is OTLP's partial success. With nothing rejected, a message is a warning.
type receipt struct {
	signal   otlp.Signal
	rejected int64
	message  string
}

// refusal is an error with the status that HTTP gives it.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

var (
	errOverloaded = refusal{http.StatusTooManyRequests, "gasto has more exports under way than it has memory for; try again"}
	errNotStored  = refusal{http.StatusServiceUnavailable, "gasto could not store this; try again, and see the server's log"}
)

func (r *receiver) route(path string, signal otlp.Signal, t transport) server.Route {
	refuse := func(w http.ResponseWriter, request *http.Request, key *access.Key, why refusal) {
		r.arrivals.NoteRefusal(key, why.message)
		r.log.warn(key, fmt.Sprint(why.status), "refused an export", slog.String("path", path), slog.String("reason", why.message))
		t.refuse(w, request, why)
	}
	return server.Route{
		Pattern: "POST " + path, Need: access.Write,
		Refuse: func(w http.ResponseWriter, request *http.Request, why server.Refusal) {
			refuse(w, request, why.Key, refusal{why.Status, why.Message})
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			key := server.Caller(request.Context())
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout)) // every real connection takes one
			receipt, err := r.receive(request, key, signal, t)
			switch why, refused := errors.AsType[refusal](err); {
			case err == nil:
				t.accept(w, request, receipt)
			case refused:
				refuse(w, request, key, why)
			case request.Context().Err() != nil: // the sender has left
				t.refuse(w, request, errNotStored)
			default:
				r.log.warn(nil, "store", "could not store an export", slog.Any("error", err))
				refuse(w, request, key, errNotStored)
			}
		}),
	}
}

func (r *receiver) receive(request *http.Request, key *access.Key, signal otlp.Signal, t transport) (receipt, error) {
	claim := r.memory.claim()
	defer claim.release()
	body, encoding, err := t.read(request, claim)
	if err != nil {
		return receipt{}, err
	}
	ctx, cancel := context.WithTimeout(request.Context(), storeTimeout)
	defer cancel()
	delivery, err := r.decode(ctx, signal, encoding, body)
	if err != nil {
		return receipt{}, err
	}
	if err := claim.take(callBytes * (len(delivery.Sightings) + len(delivery.Runs))); err != nil {
		return receipt{}, err
	}
	// An agent's total is set against the gateway's calls, of which the last may not be booked yet.
	if slices.ContainsFunc(delivery.Sightings, func(s *spend.Sighting) bool { return s.Kind == spend.Summed }) {
		if err := r.ledger.CatchUp(ctx); err != nil {
			return receipt{}, err
		}
	}
	if len(delivery.Sightings)+len(delivery.Runs) > 0 {
		if err := r.meter.Deliver(ctx, key, delivery.Batch); errors.Is(err, meter.ErrBadCall) {
			return receipt{}, refusal{http.StatusBadRequest, err.Error()}
		} else if err != nil {
			return receipt{}, err
		}
	}

	advice := r.noteSenders(key, signal, delivery)
	if delivery.Rejected > 0 {
		r.arrivals.NoteRefusal(key, delivery.Reason)
		r.log.warn(key, "part", "rejected a part of an export", slog.Int64("records", delivery.Rejected), slog.String("reason", delivery.Reason))
		return receipt{signal, delivery.Rejected, delivery.Reason}, nil
	}
	return receipt{signal: signal, message: advice}, nil
}

func (r *receiver) decode(ctx context.Context, signal otlp.Signal, encoding otlp.Encoding, body []byte) (otlp.Delivery, error) {
	turns := r.decoders
	if len(body) > smallBytes {
		turns = r.largeDecoder
	}
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return otlp.Delivery{}, errOverloaded
	}
	delivery, err := otlp.Decode(signal, encoding, body, spend.InstantOf(time.Now()))
	switch {
	case errors.Is(err, otlp.ErrTooLarge):
		err = refusal{http.StatusRequestEntityTooLarge, err.Error()}
	case err != nil:
		err = refusal{http.StatusBadRequest, err.Error()}
	}
	return delivery, err
}
