// Service is the lab's services in Go: payments over HTTP, and fraud over gRPC. OTEL_SERVICE_NAME says which to be.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
)

func main() {
	spans, errSpans := otlptracehttp.New(context.Background())
	metrics, errMetrics := otlpmetrichttp.New(context.Background())
	listener, errListen := net.Listen("tcp", ":"+os.Getenv("PORT"))
	if err := errors.Join(errSpans, errMetrics, errListen); err != nil {
		log.Fatal(err)
	}
	otel.SetTracerProvider(trace.NewTracerProvider(trace.WithBatcher(spans)))
	otel.SetMeterProvider(metric.NewMeterProvider(metric.WithReader(metric.NewPeriodicReader(metrics))))
	otel.SetTextMapPropagator(propagation.TraceContext{})
	fmt.Println("listening")
	serve := map[string]func(net.Listener) error{"payments": payments, "fraud": fraud}[os.Getenv("OTEL_SERVICE_NAME")]
	log.Fatal(serve(listener))
}

func fraud(listener net.Listener) error {
	server := grpc.NewServer(grpc.StatsHandler(otelgrpc.NewServerHandler()))
	score := func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		return &emptypb.Empty{}, decode(&emptypb.Empty{})
	}
	server.RegisterService(&grpc.ServiceDesc{ServiceName: "shop.Fraud", Methods: []grpc.MethodDesc{{MethodName: "Score", Handler: score}}}, nil)
	return server.Serve(listener)
}

func payments(listener net.Listener) error {
	fraud, err := grpc.NewClient("app2.corp.test:3006",
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStatsHandler(otelgrpc.NewClientHandler()))
	if err != nil {
		return err
	}
	var charges atomic.Int64
	routes := http.NewServeMux()
	routes.HandleFunc("GET /charge", func(w http.ResponseWriter, r *http.Request) {
		_, sound := os.Stat(filepath.Join(os.Getenv("FAULTS"), "payments"))
		failing := sound == nil && charges.Add(1)%10 < 7
		if failing || logged("fraud", fraud.Invoke(r.Context(), "/shop.Fraud/Score", &emptypb.Empty{}, &emptypb.Empty{})) != nil ||
			logged("api.pay.example", get(r.Context(), "http://api.pay.example/v1/charge")) != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	return http.Serve(listener, otelhttp.NewHandler(routes, "payments"))
}

func get(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Client{Transport: otelhttp.NewTransport(http.DefaultTransport)}).Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// logged writes the truth that the map is compared with.
func logged(callee string, err error) error {
	if err != nil {
		fmt.Println("called", callee, "failed")
	} else {
		fmt.Println("called", callee, "ok")
	}
	return err
}
