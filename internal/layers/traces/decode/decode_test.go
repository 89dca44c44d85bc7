package decode_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/layers/traces/decode"
	"github.com/svcmap/svcmap/internal/layers/traces/tracetest"
)

// read recognises the input, and describes each span and each skip.
func read(input string) (described []string, err error) {
	d := decode.Decoder{Skip: func(skip flow.Skip) {
		described = append(described, fmt.Sprintf("%s at %d: %s", skip.Reason, skip.Line, skip.Detail))
	}}
	recognised := decode.Recognise([]byte(input[:min(len(input), 16<<10)]))
	if recognised == "" {
		return nil, format.ErrUnknown
	}
	err = d.Stream("test", recognised != decode.OTLPProtobuf, strings.NewReader(input))
	for _, span := range d.Spans {
		s := d.Shapes.At(span.Shape)
		described = append(described, fmt.Sprintf("%s %x<%x %d+%d %s %s %s>%s flags=%d weight=%g",
			span.Trace, span.ID, span.Parent, span.Start, span.Duration, s.Kind, s.Name, s.Service, s.Peer, s.Flags, s.Weight))
	}
	return described, err
}

const specForm = `{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"a"}}]},"scopeSpans":[{"spans":[` +
	`{"traceId":"000102030405060708090a0b0c0d0e0f","spanId":"00000000000000ab","parentSpanId":"0000000000000001","name":"get","kind":3,` +
	`"startTimeUnixNano":"1767261600000001999","endTimeUnixNano":"1767261600000005999","status":{"code":2},"unknown":{"x":[1]},` +
	`"attributes":[{"key":"list","value":{"arrayValue":{"values":[]}}},{"value":{"stringValue":"b"},"key":"peer.service"}]}]}]}]}`

const (
	zipkinForm = `[{"traceId":"102030405060708090a0b0c0d0e0f","id":"ab","parentId":"1","name":"get","kind":"CLIENT","timestamp":1767261600000001,` +
		`"duration":4,"localEndpoint":{"serviceName":"a","ipv4":"1.2.3.04"},"remoteEndpoint":{"serviceName":"b"},"tags":{"error":"x"},"debug":null}]`
	jaegerForm = `{"traceID":"102030405060708090a0b0c0d0e0f","spans":[{"traceID":"102030405060708090a0b0c0d0e0f","spanID":"ab","operationName":"get",` +
		`"references":[{"refType":"CHILD_OF","traceID":"102030405060708090a0b0c0d0e0f","spanID":"1"}],"startTime":1767261600000001,"duration":4,` +
		`"tags":[{"key":"span.kind","value":"client"},{"key":"error","type":"bool","value":true},{"key":"peer.service","value":"b"}],"processID":"p1"}],` +
		`"processes":{"p1":{"serviceName":"a"}}}`
	theSpan = "000102030405060708090a0b0c0d0e0f ab<1 1767261600000001+4 client get a>b flags=1 weight=0"
)

func TestEveryWayOfWritingOneSpan(t *testing.T) {
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(specForm) }
	for name, input := range map[string]string{
		"opentelemetry-proto-go#106: hexadecimal is not base64": specForm,

		"upper case":       edit("0a0b0c0d0e0f", "0A0B0C0D0E0F", "ab\"", "AB\""),
		"base64":           edit("000102030405060708090a0b0c0d0e0f", "AAECAwQFBgcICQoLDA0ODw==", "00000000000000ab", "AAAAAAAAAKs=", "0000000000000001", "AAAAAAAAAAE="),
		"names of enums":   edit(`"kind":3`, `"kind":"SPAN_KIND_CLIENT"`, `"code":2`, `"code":"STATUS_CODE_ERROR"`),
		"times as numbers": edit(`"1767261600000001999"`, "1767261600000001999", `"1767261600000005999"`, "1.767261600000005999e18"),
		"snake case": edit("resourceSpans", "resource_spans", "scopeSpans", "scope_spans", "traceId", "trace_id", "spanId", "span_id", "stringValue", "string_value",
			"parentSpanId", "parent_span_id", "startTimeUnixNano", "start_time_unix_nano", "endTimeUnixNano", "end_time_unix_nano"),
		"Tempo's batches":   edit("resourceSpans", "batches", "scopeSpans", "instrumentationLibrarySpans"),
		"a padded name":     edit(`"stringValue":"a"`, `"stringValue":" a\u0000"`),
		"in an envelope":    `{"result":` + specForm + `}`,
		"BOM, CRLF, indent": "\xef\xbb\xbf\r\n" + edit(",", " ,\r\n\t", ":", ": ") + "\r\n\r\n",
		"Zipkin":            zipkinForm,
		"Zipkin's traces":   "[" + zipkinForm + "]",
		"a Zipkin line":     strings.Trim(zipkinForm, "[]") + "\n",
		"Jaeger, bare":      jaegerForm,
		"Jaeger":            `{"data":[` + jaegerForm + `],"errors":null}`,
	} {
		got, err := read(input)
		assert.NoError(t, err, name)
		assert.Equal(t, []string{theSpan}, got, name)
	}
}

func someSpans() []tracetest.Span {
	return append(tracetest.NewFleet(1, 5).Trace(time.Second),
		tracetest.Span{Trace: 1, ID: 2, Service: "c", Kind: traces.Consumer, State: "ot=th:8", Links: []uint64{3, 4}, Name: strings.Repeat("é", 200)})
}

func TestProtobufEqualsJSON(t *testing.T) {
	request := tracetest.Request(someSpans()...)
	text, err := protojson.Marshal(tracetest.Message(someSpans()...))
	require.NoError(t, err)
	want, err := read(string(text))
	require.NoError(t, err)
	require.Len(t, want, len(someSpans())+1)
	framed := append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...)
	for _, input := range [][]byte{request, framed} {
		got, err := read(string(bytes.Repeat(input, 2)))
		require.NoError(t, err)
		assert.Equal(t, slices.Concat(want, want), got)
		_, err = read(string(input[:len(input)-3]))
		assert.ErrorIs(t, err, format.ErrTruncated)
	}
}

func TestProtobufAllocatesNothingForASpan(t *testing.T) {
	request := tracetest.Request(slices.Repeat(someSpans(), 50)...)
	d := decode.Decoder{}
	assert.LessOrEqual(t, testing.AllocsPerRun(5, func() {
		d.Reset()
		_ = d.Message("test", false, request)
	}), 1.0)
	assert.Len(t, d.Spans, 50*(len(someSpans())+1))
}

func TestABadLineOrSpanLosesNoOther(t *testing.T) {
	lines := []string{specForm, specForm[:90], strings.Replace(specForm, "00000000000000ab", "nonsense", 1), "", specForm + specForm, specForm[:50]}
	for _, skipped := range []int{0, 1} { // the first line may be the bad one
		got, err := read(strings.Join(lines[skipped:], "\n"))
		require.NoError(t, err)
		require.Len(t, got, 6-skipped)
		assert.Contains(t, got[0], fmt.Sprintf("malformed at %d: not valid JSON", 2-skipped))
		assert.Equal(t, fmt.Sprintf(`malformed at %d: "nonsense" is not an id of 8 bytes`, 3-skipped), got[1])
		assert.Equal(t, theSpan, got[len(got)-1])
	}
	_, err := read(strings.ReplaceAll(specForm, ",", ",\n")[:200])
	assert.ErrorContains(t, err, "not valid JSON")
}

func TestTimesInAnotherUnitAreNamed(t *testing.T) {
	got, _ := read(strings.Replace(zipkinForm, "1767261600000001", "1767261600000001000", 1))
	assert.Contains(t, got[0], "not in microseconds")
}

func TestOtherInputsAreNotRecognised(t *testing.T) {
	for _, input := range []string{"", "\nversion srcaddr", `{"src":"10.0.0.1"}`, `{"resourceMetrics":[]}`, `{"data":{"result":[]}}`, "\x0a\x06\x12\x04\x12\x02\x0a\x00"} {
		assert.Empty(t, decode.Recognise([]byte(input)), input)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{specForm, zipkinForm, jaegerForm, zipkin1Form, xrayForm, elasticForm, indexedForm, apmForm, string(tracetest.Request(someSpans()[9:]...))} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		decode.Recognise(input)
		for _, json := range []bool{false, true} {
			d := decode.Decoder{Skip: func(flow.Skip) {}}
			_, _ = d.Message("fuzz", json, input), d.Stream("fuzz", json, bytes.NewReader(input))
			merge, err := traces.NewMerge([][]byte{new(traces.Encoder).Encode(&d.Shapes, d.Spans)})
			require.NoError(t, err)
			merge.Finish(0)
		}
	})
}

func BenchmarkProtobuf(b *testing.B) {
	spans := slices.Repeat(someSpans()[:10], 50)
	request := tracetest.Request(spans...)
	d := decode.Decoder{}
	for b.Loop() {
		d.Reset()
		_ = d.Message("bench", false, request)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(spans)), "ns/span")
}
