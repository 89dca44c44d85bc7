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
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
)

func main() {
	spans, errSpans := otlptracehttp.New(context.Background())
	metrics, errMetrics := otlpmetrichttp.New(context.Background())
	listener, errListen := (&net.ListenConfig{Control: sharePort}).Listen(context.Background(), "tcp", ":"+os.Getenv("PORT"))
	if err := errors.Join(errSpans, errMetrics, errListen); err != nil {
		log.Fatal(err)
	}
	tracer := trace.NewTracerProvider(trace.WithBatcher(spans))
	otel.SetTracerProvider(tracer)
	otel.SetMeterProvider(metric.NewMeterProvider(metric.WithReader(metric.NewPeriodicReader(metrics))))
	otel.SetTextMapPropagator(propagation.TraceContext{})
	fmt.Println("listening")
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	serve := map[string]func(context.Context, net.Listener) error{"payments": payments, "fraud": fraud}[os.Getenv("OTEL_SERVICE_NAME")]
	err := serve(ctx, listener)
	stop()
	if err := errors.Join(err, tracer.Shutdown(context.Background())); err != nil {
		log.Fatal(err)
	}
}

// sharePort lets a new version listen before the old one has ended.
func sharePort(_, _ string, socket syscall.RawConn) (err error) {
	errControl := socket.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) })
	return errors.Join(errControl, err)
}

func fraud(ctx context.Context, listener net.Listener) error {
	server := grpc.NewServer(grpc.StatsHandler(otelgrpc.NewServerHandler()))
	score := func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		return &emptypb.Empty{}, decode(&emptypb.Empty{})
	}
	server.RegisterService(&grpc.ServiceDesc{ServiceName: "shop.Fraud", Methods: []grpc.MethodDesc{{MethodName: "Score", Handler: score}}}, nil)
	go func() { _ = server.Serve(listener) }() // it ends with the stop
	<-ctx.Done()
	server.GracefulStop()
	return nil
}

func payments(ctx context.Context, listener net.Listener) error {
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
	server := &http.Server{Handler: otelhttp.NewHandler(routes, "payments")}
	go func() { _ = server.Serve(listener) }() // it ends with the shutdown
	<-ctx.Done()
	return server.Shutdown(context.WithoutCancel(ctx))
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
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return errors.Join(err, response.Body.Close())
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
