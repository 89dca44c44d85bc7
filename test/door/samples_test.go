package door_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/test/harness"
)

// inventory has a balancer with the longest name allowed, since a key holds that beside a node's.
var inventory = "address,service,kind\n192.168.0.2," + strings.Repeat("b", 500) + ",load_balancer\n"

// sample is a small input, as text that can be spoilt and a way to make a body of that.
type sample struct {
	name   string
	text   []byte
	encode func([]byte) []byte
}

func asItIs(text []byte) []byte { return text }

func samples(t *testing.T, start time.Time) (all []sample) {
	config := simulator.Config{Seed: 1, Services: 16, AddressesPerService: 1, Edges: 16, Connections: 64, Start: start, Duration: time.Minute}
	fleet, err := simulator.Generate(config)
	require.NoError(t, err)
	for _, format := range simulator.Formats() {
		text := harness.Bytes(t, func(w io.Writer) error { return fleet.Export(w, format, 1) })
		if format != simulator.GCPArray && format != simulator.AzureBlob { // the same records, in one long document
			all = append(all, sample{string(format), firstRecord(text), asItIs})
		}
	}
	times := strings.NewReplacer(
		"@SECONDS", fmt.Sprint(start.Unix()), "@LATER", fmt.Sprint(start.Unix()+15), "@NANOS", fmt.Sprint(start.UnixNano()),
		"@MICROS", fmt.Sprint(start.UnixMicro()),
	)
	for _, s := range written() {
		s.text = []byte(times.Replace(string(s.text)))
		all = append(all, s)
	}
	return all
}

// firstRecord ends the text after the first line that holds an address.
func firstRecord(text []byte) []byte {
	address := bytes.Index(text, []byte("10."))
	return text[:address+bytes.IndexByte(text[address:], '\n')+1]
}

const (
	awsFields = "start srcaddr dstaddr srcport dstport bytes interface-id vpc-id flow-direction ecs-cluster-name ecs-service-name pkt-dst-aws-service\n"
	awsRecord = "@SECONDS 192.168.0.1 52.0.0.1 40000 443 1200 eni-1 vpc-1 egress shop cart S3\n"

	otlpSpans = `{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"cart"}},
{"key":"service.namespace","value":{"stringValue":"shop"}}]},"scopeSpans":[{"spans":[
{"traceId":"AAAAAAAAAAAAAAAAAAAAAQ==","spanId":"AAAAAAAAAAE=","name":"query","kind":3,"startTimeUnixNano":"@NANOS","endTimeUnixNano":"@NANOS",
"traceState":"ot=th:8","attributes":[{"key":"db.system","value":{"stringValue":"postgresql"}},{"key":"db.name","value":{"stringValue":"orders"}}]},
{"traceId":"AAAAAAAAAAAAAAAAAAAAAQ==","spanId":"AAAAAAAAAAI=","name":"send","kind":4,"startTimeUnixNano":"@NANOS","endTimeUnixNano":"@NANOS",
"attributes":[{"key":"messaging.system","value":{"stringValue":"kafka"}},{"key":"messaging.destination.name","value":{"stringValue":"events"}}]}]}]}]}`

	otlpMetrics = `{"resourceMetrics":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"cart"}}]},"scopeMetrics":[{"metrics":[
{"name":"http.client.request.duration","unit":"s","histogram":{"aggregationTemporality":1,"dataPoints":[
{"timeUnixNano":"@NANOS","count":"7","bucketCounts":["3","4"],"explicitBounds":[2],
"attributes":[{"key":"server.address","value":{"stringValue":"prices"}},{"key":"http.request.method","value":{"stringValue":"GET"}}]}]}}]}]}]}`
)

// written has the formats and the fields that the simulator does not write.
func written() []sample {
	return []sample{
		{"native JSON through a balancer", []byte(`{"time":@SECONDS,"src":"192.168.0.1","dst":"192.168.0.2","src_port":40000,"dst_port":443,` +
			`"bytes":1200,"packets":3,"src_name":"web","network":"prod","observer":"host"}` + "\n" +
			`{"time":@SECONDS,"src":"192.168.0.2","dst":"192.168.0.3","src_port":40000,"dst_port":443,"bytes":1200,"dst_name":"cart"}` + "\n"), asItIs},
		{"native CSV", []byte("time,src,dst,dst_port,bytes,src_name,dst_name,network\n@SECONDS,192.168.0.1,192.168.0.3,443,1200,web,cart,prod\n"), asItIs},
		{"native protobuf", []byte(`{"flows":[{"time":"@SECONDS","src":"wKgAAQ==","dst":"wKgAAw==","dstPort":443,"bytes":"1200",` +
			`"srcName":"web","network":"prod","observer":"host"}]}`), asProtobuf(&messages.FlowBatch{})},
		{"AWS with names", []byte(awsFields + awsRecord), asItIs},
		{"AWS Parquet", []byte(awsRecord), asParquet},
		{"CloudWatch", []byte(`{"events":[{"timestamp":@SECONDS000,"message":"2 1 eni-1 192.168.0.1 192.168.0.3 40000 443 6 3 1200 @SECONDS @SECONDS ACCEPT OK"}]}`), asItIs},
		{"OTLP spans", []byte(otlpSpans), asItIs},
		{"OTLP spans as protobuf", []byte(otlpSpans), asProtobuf(&tracepb.TracesData{})},
		{"Zipkin", []byte(`[{"traceId":"00000000000000a1","id":"00000000000000b1","kind":"CLIENT","name":"get","timestamp":@MICROS,"duration":900,` +
			`"localEndpoint":{"serviceName":"web"},"remoteEndpoint":{"serviceName":"cart"},"tags":{"http.route":"basket"}}]`), asItIs},
		{"Jaeger", []byte(`{"data":[{"traceID":"a2","processes":{"p1":{"serviceName":"web"}},"spans":[{"traceID":"a2","spanID":"b2","operationName":"get",` +
			`"processID":"p1","startTime":@MICROS,"duration":900,"tags":[{"key":"span.kind","type":"string","value":"client"},` +
			`{"key":"peer.service","type":"string","value":"cart"},{"key":"sampler.type","type":"string","value":"probabilistic"},` +
			`{"key":"sampler.param","type":"float64","value":1}]}]}]}`), asItIs},
		{"Prometheus", []byte(`istio_requests_total{reporter="source",source_canonical_service="web",source_workload_namespace="shop",` +
			`destination_canonical_service="cart",destination_workload_namespace="shop",request_protocol="http",response_code="200"} 7 @SECONDS000` + "\n" +
			`traces_service_graph_request_total{client="web",server="cart"} 3 @SECONDS000` + "\n" +
			`traces_service_graph_request_total{client="web",server="cart"} 9 @LATER000` + "\n"), asItIs},
		{"Prometheus's answer", []byte(`{"status":"success","data":{"resultType":"matrix","result":[{"metric":{"__name__":"traces_service_graph_request_total",` +
			`"client":"web","server":"search"},"values":[[@SECONDS,"3"],[@LATER,"9"]]}]}}`), asItIs},
		{"OTLP metrics", []byte(otlpMetrics), asItIs},
	}
}

// asProtobuf gives an empty body for text that is no such message.
func asProtobuf(message proto.Message) func([]byte) []byte {
	return func(text []byte) []byte {
		if protojson.Unmarshal(text, message) != nil {
			return nil
		}
		encoded, _ := proto.Marshal(message)
		return encoded
	}
}

func asParquet(text []byte) []byte {
	columns := parquet.Group{}
	record := map[string]any{}
	values := strings.Split(strings.TrimSuffix(string(text), "\n"), " ")
	for i, field := range strings.Fields(strings.ReplaceAll(awsFields, "-", "_")) {
		columns[field] = parquet.String()
		record[field] = values[i]
	}
	var out bytes.Buffer
	_ = parquet.Write(&out, []map[string]any{record}, parquet.NewSchema("flow", columns))
	return out.Bytes()
}
