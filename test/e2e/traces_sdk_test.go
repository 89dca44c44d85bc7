package e2e_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/credentials"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

func tracedService(name string, exporter sdk.SpanExporter) *sdk.TracerProvider {
	return sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", name))))
}

func TestOpenTelemetrySDKOverGRPCAndHTTP(t *testing.T) {
	cert, key, secure := loopbackCertificate(t)
	address := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	server := harness.Serve(t, "--otlp-grpc-listen", address, "--tls-cert", cert, "--tls-key", key, "--ingest-token", "in", "--read-token", "out")

	exporters := func(token string) (overGRPC, overHTTP sdk.SpanExporter) {
		headers := map[string]string{"Authorization": "Bearer " + token}
		overGRPC, err := otlptracegrpc.New(t.Context(), otlptracegrpc.WithEndpoint(address), otlptracegrpc.WithHeaders(headers),
			otlptracegrpc.WithTLSCredentials(credentials.NewTLS(secure)), otlptracegrpc.WithCompressor("gzip"))
		require.NoError(t, err)
		overHTTP, err = otlptracehttp.New(t.Context(), otlptracehttp.WithEndpoint(strings.TrimPrefix(server.URL, "https://")), otlptracehttp.WithHeaders(headers),
			otlptracehttp.WithTLSClientConfig(secure.Clone()), otlptracehttp.WithCompression(otlptracehttp.GzipCompression))
		require.NoError(t, err)
		return overGRPC, overHTTP
	}
	for _, token := range []string{"wrong", "out", "in"} {
		overGRPC, overHTTP := exporters(token)
		web := tracedService("web", overGRPC)
		api := tracedService("api", overHTTP)
		for i := range 3 {
			tracedCall(t.Context(), web.Tracer(""), api.Tracer(""), i == 0)
		}
		for _, provider := range []*sdk.TracerProvider{web, api} {
			err := provider.ForceFlush(t.Context())
			assert.Equal(t, token == "in", err == nil, "%s: %v", token, err)
			require.NoError(t, provider.Shutdown(t.Context()))
		}
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var m servicemap.Map
		require.NoError(c, json.Unmarshal([]byte(harness.Run(t, "graph", "--format", "json", "--server", server.URL, "--ca", cert, "--token", "out").Stdout), &m))
		require.Equal(c, map[string]uint64{"web>api": 3, "api>orders-db": 3}, tracedCounts(&m))
		assert.Equal(c, uint64(1), m.Edges[0].Trace.Errors+m.Edges[1].Trace.Errors)
	}, time.Minute, 100*time.Millisecond)
}

func tracedCall(ctx context.Context, caller, callee trace.Tracer, failed bool) {
	ctx, client := caller.Start(ctx, "GET", trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attribute.String("server.address", "api.svc")))
	defer client.End()
	ctx, served := callee.Start(ctx, "GET /orders", trace.WithSpanKind(trace.SpanKindServer))
	defer served.End()
	_, query := callee.Start(ctx, "SELECT", trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("db.system.name", "postgresql"), attribute.String("server.address", "orders-db"), attribute.Int("server.port", 5432)))
	query.End()
	if failed {
		served.SetStatus(codes.Error, "failed")
	}
}

// loopbackCertificate borrows that of net/http/httptest, which is its own authority.
func loopbackCertificate(t *testing.T) (cert, key string, trusting *tls.Config) {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	private, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	trusting = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	trusting.RootCAs.AddCert(lender.Certificate())
	cert = harness.File(t, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
	return cert, harness.File(t, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})), trusting
}
