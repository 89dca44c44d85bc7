package reports_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

// shape is a sound record, and the line that holds it.
type shape struct{ line, record string }

var jsonShapes = map[string]shape{
	"native": {"%s", `{"time":1767261600,"src":"10.0.0.1","dst":"10.0.0.2","src_port":40000,"dst_port":443,"protocol":6,"bytes":9}`},
	"hubble": {"%s", `{"flow":{"time":"2026-01-01T10:00:00Z","verdict":"FORWARDED","IP":{"source":"10.0.0.1","destination":"10.0.0.2"},` +
		`"l4":{"TCP":{"source_port":40000,"destination_port":443}},"source":{},"destination":{},"is_reply":false},"node_name":"n"}`},
	"gcp": {"%s", `{"jsonPayload":{"connection":{"src_ip":"10.0.0.1","src_port":40000,"dest_ip":"10.0.0.2","dest_port":443,"protocol":6},` +
		`"bytes_sent":"9","reporter":"SRC","start_time":"2026-01-01T10:00:00Z"}}`},
	"netobserv": {"%s", `{"TimeFlowStartMs":1767261600123,"SrcAddr":"10.0.0.1","DstAddr":"10.0.0.2","SrcPort":40000,"DstPort":443,"Proto":6,"Bytes":9}`},
	"goflow2": {"%s", `{"type":"IPFIX","time_flow_start_ns":1767261600000000000,"sampler_address":"192.0.2.1","bytes":9,` +
		`"src_addr":"10.0.0.1","dst_addr":"10.0.0.2","proto":"TCP","src_port":40000,"dst_port":443}`},
	"zeek": {"%s", `{"ts":1767261600.5,"id.orig_h":"10.0.0.1","id.orig_p":40000,"id.resp_h":"10.0.0.2","id.resp_p":443,"conn_state":"SF"}`},
	"cloudwatch": {
		`{"messageType":"DATA_MESSAGE","logEvents":[%s]}`,
		`{"id":"1","timestamp":1767261600000,"message":"2 1 eni-1 10.0.0.1 10.0.0.2 40000 443 6 1 9 1767261600 1767261600 ACCEPT OK"}`,
	},
	"ecs":          {`{"_id":"1","_source":%s}`, ecsFlow},
	"data-prepper": {"%s", indexedSpans["Data Prepper"]},
	"elastic-apm":  {"%s", indexedSpans["Elastic APM"]},
	"envoy":        {"%s", envoyObject},
	"nginx":        {"%s", nginxObject},
	"otlp-spans": {
		`{"resourceSpans":[{"scopeSpans":[{"spans":[%s]}]}]}`,
		`{"traceId":"000102030405060708090a0b0c0d0e0f","spanId":"00000000000000ab","kind":3,"startTimeUnixNano":"1767261600000000000",` +
			`"status":{"code":2},"attributes":[{"key":"peer.service","value":{"stringValue":"b"}}]}`,
	},
	"zipkin": {"[%s]", `{"traceId":"01","id":"ab","kind":"CLIENT","timestamp":1767261600000001,"localEndpoint":{"serviceName":"a"},"tags":{"error":"x"}}`},
	"zipkin-v1": {"[%s]", `{"traceId":"01","id":"ab","annotations":[{"timestamp":1767261600000001,"value":"cs","endpoint":{"serviceName":"a"}}],` +
		`"binaryAnnotations":[{"key":"sa","value":true,"endpoint":{"serviceName":"b"}}]}`},
	"jaeger": {
		`{"traceID":"01","spans":[%s],"processes":{"p1":{"serviceName":"a"}}}`,
		`{"traceID":"01","spanID":"ab","operationName":"get","startTime":1767261600000001,"tags":[{"key":"error","value":true}],"processID":"p1"}`,
	},
	"elasticsearch": {
		`{"hits":{"hits":[{"_source":%s}]}}`,
		`{"traceID":"01","spanID":"ab","operationName":"get","startTime":1767261600000001,"tag":{"error":true},"process":{"serviceName":"a"}}`,
	},
	"x-ray": {"%s", `{"id":"0000000000000001","name":"a","trace_id":"1-00010203-0405060708090a0b0c0d0e0f","start_time":1767261600,` +
		`"end_time":1767261601,"http":{"response":{"status":200}}}`},
	"otlp-metrics": {
		`{"resourceMetrics":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"a"}}]},"scopeMetrics":[{"metrics":[` +
			`{"name":"http.client.request.duration","histogram":{"aggregationTemporality":1,"dataPoints":[%s]}}]}]}]}`,
		`{"attributes":[{"key":"server.address","value":{"stringValue":"b"}}],"timeUnixNano":"1767261600000000000","count":"2"}`,
	},
	"prometheus-json": {
		`{"status":"success","data":{"resultType":"vector","result":[%s]}}`,
		`{"metric":{"__name__":"traces_service_graph_request_total","client":"a","server":"b"},"value":[1767261600,"2"]}`,
	},
}

// damages returns every copy of a JSON value in which one part is missing or of another kind.
func damages(value any) []any {
	all := []any{nil, "", "x", -1, 1e30, true, []any{}, object{}}
	switch value := value.(type) {
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			without := maps.Clone(value)
			delete(without, key)
			all = append(all, without)
			for _, part := range damages(value[key]) {
				changed := maps.Clone(value)
				changed[key] = part
				all = append(all, changed)
			}
		}
	case []any:
		for i := range value {
			for _, part := range damages(value[i]) {
				all = append(all, slices.Replace(slices.Clone(value), i, i+1, part))
			}
		}
	}
	return all
}

func expectAllCounted(t *testing.T, header string, lines []string) {
	result := harness.Run(t, "map", "--format=json", harness.File(t, "in", header+strings.Join(lines, "\n")+"\n"))
	require.Zero(t, result.Status, result.Stderr)
	records := result.Map(t).Records
	assert.EqualValues(t, len(lines), records.Read, result.Stderr)
	assert.GreaterOrEqual(t, records.Accepted, uint64(2), "the first and the last are sound")
}

func TestEveryDamagedRecordOfJSONIsCountedAndLosesNoOther(t *testing.T) {
	for name, s := range jsonShapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var record any
			decoder := json.NewDecoder(strings.NewReader(s.record))
			decoder.UseNumber()
			require.NoError(t, decoder.Decode(&record))
			sound := fmt.Sprintf(s.line, s.record)
			lines := []string{sound}
			for _, damaged := range damages(record) {
				if fields, _ := damaged.(object); len(fields) > 0 {
					text, err := json.Marshal(damaged)
					require.NoError(t, err)
					lines = append(lines, fmt.Sprintf(s.line, text))
				}
			}
			expectAllCounted(t, "", append(lines, sound))
		})
	}
}

func TestEveryDamagedLineOfTextIsCountedAndLosesNoOther(t *testing.T) {
	for name, s := range map[string]struct{ header, record, separator string }{
		"aws":        {"", "2 1 eni-1 10.0.0.1 10.0.0.2 40000 443 6 1 9 1767261600 1767261600 ACCEPT OK", " "},
		"csv":        {"time,src,dst,src_port,dst_port,bytes\n", "1767261600,10.0.0.1,10.0.0.2,40000,443,9", ","},
		"azure":      {"", "1767261600,10.0.0.1,10.0.0.2,40000,443,T,O,A,E,1,200,2,1000", ","},
		"zeek":       {"#fields\tts\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tconn_state\n", "1767261600\t10.0.0.1\t40000\t10.0.0.2\t443\tSF", "\t"},
		"alb":        {"", albLine, " "},
		"nlb":        {"", nlbLine, " "},
		"envoy":      {"", envoyLine, " "},
		"istio":      {"", istioLine, " "},
		"nginx":      {"", nginxLine + " upstream=10.0.1.1:80 urt=0.1", " "},
		"haproxy":    {"", haproxyLine, " "},
		"prometheus": {"", `traces_service_graph_request_total{client="a",server="b"} 2 1767261600000`, " "},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lines := []string{s.record}
			fields := strings.Split(s.record, s.separator)
			for i := range fields {
				for _, junk := range []string{"", "-", "x", "-1", "1e30", `"`, "a" + s.separator + "b"} {
					lines = append(lines, strings.Join(slices.Replace(slices.Clone(fields), i, i+1, junk), s.separator))
				}
			}
			for end := 1; end < len(s.record); end++ {
				lines = append(lines, s.record[:end])
			}
			expectAllCounted(t, s.header, append(lines, s.record))
		})
	}
}
