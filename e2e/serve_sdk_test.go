//go:build sdk

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// serveTLS starts a server with net/http's certificate for loopback, and
// returns the settings of a client that trusts it.
func (h *home) serveTLS() (*runningServer, *tls.Config) {
	h.t.Helper()
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(h.t, err)
	h.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	h.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(lender.Certificate())
	s := h.serve("--tls-cert", "cert.pem", "--tls-key", "key.pem")
	s.client.Transport = &http.Transport{TLSClientConfig: trust.Clone()}
	return s, trust
}

func (s *runningServer) dialGRPC(trust *tls.Config) *grpc.ClientConn {
	s.t.Helper()
	security := insecure.NewCredentials()
	if trust != nil {
		security = credentials.NewTLS(trust)
	}
	_, address, _ := strings.Cut(s.url, "://")
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(security), grpc.WithNoProxy(),
		grpc.WithDefaultCallOptions(grpc.UseCompressor("gzip")))
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// exporters returns the SDK's exporters for spans and for logs.
func (s *runningServer) exporters(t *testing.T, overGRPC bool, trust *tls.Config) (sdktrace.SpanExporter, sdklog.Exporter) {
	headers := map[string]string{"Authorization": "Bearer " + s.key("agent")}
	if overGRPC {
		conn := s.dialGRPC(trust)
		spans, err := otlptracegrpc.New(t.Context(), otlptracegrpc.WithGRPCConn(conn), otlptracegrpc.WithHeaders(headers))
		must(t, err)
		logs, err := otlploggrpc.New(t.Context(), otlploggrpc.WithGRPCConn(conn), otlploggrpc.WithHeaders(headers))
		must(t, err)
		return spans, logs
	}
	spans, err := otlptracehttp.New(t.Context(), otlptracehttp.WithEndpointURL(s.url+"/v1/traces"), otlptracehttp.WithHTTPClient(s.client),
		otlptracehttp.WithHeaders(headers), otlptracehttp.WithCompression(otlptracehttp.GzipCompression))
	must(t, err)
	logs, err := otlploghttp.New(t.Context(), otlploghttp.WithEndpointURL(s.url+"/v1/logs"), otlploghttp.WithHTTPClient(s.client),
		otlploghttp.WithHeaders(headers))
	must(t, err)
	return spans, logs
}

func TestTheOpenTelemetrySDKReports(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"HTTP", "gRPC", "HTTP with TLS", "gRPC with TLS"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			var s *runningServer
			var trust *tls.Config
			if strings.HasSuffix(way, "TLS") {
				s, trust = newHome(t).serveTLS()
			} else {
				s = newHome(t).serve()
			}
			spans, logs := s.exporters(t, strings.HasPrefix(way, "gRPC"), trust)
			sendSpans(t, spans)
			sendEvent(t, logs)

			teams := s.by("team")
			wantUSD(t, "the two spans", teams["support"].Cost, 2*0.0045)
			wantUSD(t, "the event", teams["platform"].Cost, 0.0045)
			if calls := s.calls(s.admin); calls != 3 {
				t.Errorf("%d calls, want 3", calls)
			}
			if s.stop(); strings.Contains(s.stored()+s.log.String(), testPrompt) {
				t.Error("the prompt was kept")
			}
		})
	}
}

// sendSpans sends two equal calls, under an agent's span that sums them.
func sendSpans(t *testing.T, exporter sdktrace.SpanExporter) {
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithSampler(sdktrace.AlwaysSample()),
		sdktrace.WithResource(resource.NewSchemaless(attribute.String("service.name", "helpdesk"), attribute.String("team", "support"))))
	usage := func(operation string, calls int) trace.SpanStartOption {
		return trace.WithAttributes(
			attribute.String("gen_ai.operation.name", operation), attribute.String("gen_ai.provider.name", "anthropic"),
			attribute.String("gen_ai.request.model", testModel), attribute.String("gen_ai.input.messages", testPrompt),
			attribute.Int("gen_ai.usage.input_tokens", 1000*calls), attribute.Int("gen_ai.usage.output_tokens", 100*calls))
	}
	tracer := provider.Tracer("helpdesk")
	ctx, agent := tracer.Start(t.Context(), "invoke_agent", usage("invoke_agent", 2))
	for range 2 {
		_, chat := tracer.Start(ctx, "chat", usage("chat", 1))
		chat.End()
	}
	agent.End()
	must(t, provider.ForceFlush(t.Context()))
	must(t, provider.Shutdown(t.Context()))
}

func sendEvent(t *testing.T, exporter sdklog.Exporter) {
	provider := sdklog.NewLoggerProvider(sdklog.WithProcessor(sdklog.NewBatchProcessor(exporter)),
		sdklog.WithResource(resource.NewSchemaless(attribute.String("service.name", "claude-code"), attribute.String("team", "platform"))))
	var record log.Record
	record.SetTimestamp(time.Now())
	record.AddAttributes(attribute.String("event.name", "api_request"), attribute.String("session.id", "s"), attribute.String("model", testModel),
		attribute.String("request_id", "req_1"), attribute.Int("input_tokens", 1000), attribute.Int("output_tokens", 100))
	provider.Logger("com.anthropic.claude_code.events").Emit(t.Context(), record)
	must(t, provider.ForceFlush(t.Context()))
	must(t, provider.Shutdown(t.Context()))
}

func TestGRPCAnswersInItsOwnTerms(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve()
	client := pmetricotlp.NewGRPCClient(s.dialGRPC(nil))
	send := func(key, description string) (pmetricotlp.ExportResponse, error) {
		metrics := pmetric.NewMetrics()
		metric := metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
		metric.SetName("claude_code.token.usage")
		metric.SetDescription(description)
		return client.Export(metadata.AppendToOutgoingContext(t.Context(), "gasto-key", key), pmetricotlp.NewExportRequestFromMetrics(metrics))
	}
	for _, c := range []struct {
		key, description, text string
		code                   codes.Code
	}{
		{"", "", "make one with `gasto keys create`", codes.Unauthenticated},
		{s.key("viewer"), "", "admin or agent", codes.PermissionDenied},
		{s.admin, strings.Repeat(" ", 65<<20), "smaller batches", codes.ResourceExhausted},
	} {
		_, err := send(c.key, c.description)
		if status.Code(err) != c.code || !strings.Contains(status.Convert(err).Message(), c.text) {
			t.Errorf("got %v, want %s with %q", err, c.code, c.text)
		}
	}
	response, err := send(s.admin, "")
	must(t, err)
	wantText(t, response.PartialSuccess().ErrorMessage(), "no logs")
}
