package decode

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/zeebo/xxh3"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	metrics "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/base/wire"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

// maxNesting is far above the depth of any real attribute.
const maxNesting = 64

var errBounds = errors.New("a histogram needs one more count than it has bounds")

// The tags that lead to an export's first metric, and that of its name.
const (
	exportResources = 1<<3 | wire.Sized
	resourceScopes  = 2<<3 | wire.Sized
	scopeMetrics    = 2<<3 | wire.Sized
	metricName      = 1<<3 | wire.Sized
)

var instrumentName = regexp.MustCompile(`^[A-Za-z_][\w.:/-]*$`)

// isOTLPProtobuf goes down to the first metric's name, where spans have an id and logs a time.
func isOTLPProtobuf(head []byte) bool {
	if len(head) == 0 || head[0] != exportResources {
		return false
	}
	metric := wire.First(wire.First(wire.First(head, exportResources), resourceScopes), scopeMetrics)
	return instrumentName.Match(wire.First(metric, metricName))
}

// OTLP reads an ExportMetricsServiceRequest, as protobuf or as JSON.
func OTLP(body []byte, json bool, into *ipc.Collector) error {
	if hasTooManyObjects(body, json) {
		return fmt.Errorf("read OTLP metrics: over %d objects; send smaller batches", maxObjects)
	}
	unmarshal := proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxNesting}.Unmarshal
	if json {
		unmarshal = protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxNesting}.Unmarshal
	}
	var data metrics.MetricsData // the same fields as the request
	if err := unmarshal(body, &data); err != nil && len(body) > 0 {
		return fmt.Errorf("read OTLP metrics: %w", err)
	}
	e := export{Collector: into}
	for _, resource := range data.ResourceMetrics {
		e.resource = attributes(e.resource[:0], resource.GetResource().GetAttributes())
		process := ipc.Digest(e.resource, func(string) bool { return true })
		for _, scope := range resource.ScopeMetrics {
			for _, metric := range scope.Metrics {
				e.name = mapping.Normal(metric.Name)
				e.unit = metric.Unit
				e.instrument = xxh3.HashStringSeed(e.name, xxh3.HashStringSeed(scope.GetScope().GetName(), process))
				e.metric(metric)
			}
		}
	}
	return nil
}

type export struct {
	*ipc.Collector
	resource, labels mapping.Labels
	name, unit       string
	instrument       uint64
	histogram        ipc.Histogram
}

// point is what the kinds of data point share.
type point interface {
	GetAttributes() []*common.KeyValue
	GetStartTimeUnixNano() uint64
	GetTimeUnixNano() uint64
	GetFlags() uint32
}

func (e *export) metric(m *metrics.Metric) {
	sum := m.GetSum()
	explicit := m.GetHistogram()
	exponential := m.GetExponentialHistogram()
	e.Ignore(len(m.GetGauge().GetDataPoints()) + len(m.GetSummary().GetDataPoints()))
	if sum != nil && !e.Wants(e.name) {
		e.name += "_total" // as Prometheus would name it
	}
	if !e.Wants(e.name) {
		e.Ignore(len(sum.GetDataPoints()) + len(explicit.GetDataPoints()) + len(exponential.GetDataPoints()))
		return
	}
	for _, p := range sum.GetDataPoints() {
		if origin, ok := e.describe(p, sum.AggregationTemporality); ok {
			e.Add(e.Resolve(e.name, e.labels, origin), int64(p.TimeUnixNano), recorded(p, p.GetAsDouble()+float64(p.GetAsInt())))
		}
	}
	for _, p := range explicit.GetDataPoints() {
		e.explicit(p, explicit.AggregationTemporality)
	}
	for _, p := range exponential.GetDataPoints() {
		e.histogram.Reset()
		e.histogram.AddZero(float64(p.ZeroCount))
		for i, count := range p.GetPositive().GetBucketCounts() {
			e.histogram.AddExponential(int(p.Scale), int(p.Positive.Offset)+i, float64(count))
		}
		e.addHistogram(p, p.Count, exponential.AggregationTemporality)
	}
}

func (e *export) explicit(p *metrics.HistogramDataPoint, temporality metrics.AggregationTemporality) {
	if len(p.BucketCounts) > 0 && len(p.BucketCounts) != len(p.ExplicitBounds)+1 {
		e.Malformed(errBounds)
		return
	}
	e.histogram.Reset()
	bounds := append(p.ExplicitBounds, math.Inf(1)) //nolint:gocritic // The point is not used again.
	for i, count := range p.BucketCounts {
		e.histogram.AddUpTo(bounds[i], float64(count))
	}
	e.addHistogram(p, p.Count, temporality)
}

func (e *export) addHistogram(p point, count uint64, temporality metrics.AggregationTemporality) {
	if origin, ok := e.describe(p, temporality); ok {
		e.histogram.Count = recorded(p, float64(count))
		e.AddHistogram(e.ResolveHistogram(e.name, e.labels, origin).In(e.unit), int64(p.GetTimeUnixNano()), &e.histogram)
	}
}

// describe sets the labels of a point, or accounts for it. A cumulative series is told by its start too, because
// replicas of a service often have the same attributes.
func (e *export) describe(p point, temporality metrics.AggregationTemporality) (ipc.Origin, bool) {
	e.Line++
	switch {
	case p.GetTimeUnixNano() == 0:
		e.Malformed(errors.New("a data point has no time"))
		return ipc.Origin{}, false
	case len(p.GetAttributes())+len(e.resource) > maxLabels:
		e.Malformed(errLabels)
		return ipc.Origin{}, false
	}
	e.labels = withDefaults(attributes(e.labels[:0], p.GetAttributes()), e.resource)
	if temporality == metrics.AggregationTemporality_AGGREGATION_TEMPORALITY_DELTA {
		return ipc.Origin{Target: e.instrument, Delta: true, Pushed: true}, true
	}
	start := p.GetStartTimeUnixNano()
	return ipc.Origin{Target: e.instrument + start, Start: int64(start), Pushed: true}, true
}

func recorded(p point, value float64) float64 {
	if p.GetFlags()&uint32(metrics.DataPointFlags_DATA_POINT_FLAGS_NO_RECORDED_VALUE_MASK) != 0 {
		return math.Float64frombits(ipc.StaleMarker)
	}
	return value
}

// attributes leaves out lists and bytes, which name no service.
func attributes(labels mapping.Labels, list []*common.KeyValue) mapping.Labels {
	for _, attribute := range list {
		var text string
		switch value := attribute.GetValue().GetValue().(type) {
		case *common.AnyValue_StringValue:
			text = value.StringValue
		case *common.AnyValue_IntValue:
			text = strconv.FormatInt(value.IntValue, 10)
		case *common.AnyValue_BoolValue:
			text = strconv.FormatBool(value.BoolValue)
		case *common.AnyValue_DoubleValue:
			text = strconv.FormatFloat(value.DoubleValue, 'g', -1, 64)
		}
		labels = append(labels, mapping.Label{Name: mapping.Normal(attribute.Key), Value: text})
	}
	return labels
}
