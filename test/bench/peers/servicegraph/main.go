// Command servicegraph runs the OpenTelemetry Collector's service graph connector over a file of OTLP requests, each
// after its length as four big-endian bytes, and prints how many calls it counted.
package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/connector/servicegraphconnector"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// flushEvery is how often the connector reports. It has no way to ask for a last report.
const flushEvery = time.Second

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: servicegraph FILE")
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, path string) error {
	var calls atomic.Int64
	next, err := consumer.NewMetrics(func(_ context.Context, metrics pmetric.Metrics) error {
		calls.Store(count(metrics))
		return nil
	})
	if err != nil {
		return err
	}
	factory := servicegraphconnector.NewFactory()
	config := factory.CreateDefaultConfig().(*servicegraphconnector.Config)
	interval := flushEvery
	config.MetricsFlushInterval = &interval
	// With its default of 1,000 waiting spans it would drop calls.
	config.Store.MaxItems = 1_000_000
	config.Store.TTL = time.Minute
	graph, err := factory.CreateTracesToMetrics(ctx, connectortest.NewNopSettings(factory.Type()), config, next)
	if err != nil {
		return err
	}
	if err := graph.Start(ctx, componenttest.NewNopHost()); err != nil {
		return err
	}
	if err := feed(ctx, graph, path); err != nil {
		return err
	}
	time.Sleep(flushEvery * 3 / 2)
	fmt.Println(calls.Load())
	return graph.Shutdown(ctx)
}

func feed(ctx context.Context, graph connector.Traces, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	in := bufio.NewReader(file)
	var body []byte
	for {
		var size uint32
		if err := binary.Read(in, binary.BigEndian, &size); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		body = slices.Grow(body[:0], int(size))[:size]
		if _, err := io.ReadFull(in, body); err != nil {
			return err
		}
		traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(body)
		if err != nil {
			return err
		}
		if err := graph.ConsumeTraces(ctx, traces); err != nil {
			return err
		}
	}
}

func count(metrics pmetric.Metrics) (calls int64) {
	for _, resource := range metrics.ResourceMetrics().All() {
		for _, scope := range resource.ScopeMetrics().All() {
			for _, metric := range scope.Metrics().All() {
				if metric.Name() != "traces_service_graph_request_total" {
					continue
				}
				for _, point := range metric.Sum().DataPoints().All() {
					calls += point.IntValue()
				}
			}
		}
	}
	return calls
}
