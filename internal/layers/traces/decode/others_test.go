package decode_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	zipkin1Form = `[{"traceId":"102030405060708090a0b0c0d0e0f","id":"ab","parentId":"1","name":"get","annotations":[` +
		`{"timestamp":1767261600000001,"value":"cs","endpoint":{"serviceName":"a"}},{"timestamp":1767261600000005,"value":"cr"}],` +
		`"binaryAnnotations":[{"key":"error","value":"x"},{"key":"sa","value":true,"endpoint":{"serviceName":"b"}}]}]`
	elasticForm = `{"took":1,"hits":{"total":{"value":1},"hits":[{"_id":"x","_source":{"traceID":"102030405060708090a0b0c0d0e0f","spanID":"ab",` +
		`"parentSpanID":"1","operationName":"get","startTime":1767261600000001,"duration":4,"tags":[],` +
		`"tag":{"span@kind":"client","error":true,"peer@service":"b"},"process":{"serviceName":"a","tag":{"host@name":"h"}}}}]}}`
	xrayForm = `{"id":"0000000000000001","name":"a","trace_id":"1-00010203-0405060708090a0b0c0d0e0f","start_time":1.7672616E9,"end_time":1767261600.5,` +
		`"subsegments":[{"id":"00000000000000ab","name":"b","namespace":"remote","fault":true,"start_time":1767261600.000001,"end_time":1767261600.000005}]}`
	indexedForm = `{"traceId":"102030405060708090a0b0c0d0e0f","spanId":"ab","parentSpanId":"1","name":"get","kind":"Client","serviceName":"a",` +
		`"startTime":"2026-01-01T10:00:00.000001Z","durationInNanos":4000,"status":{"code":2},"span.attributes.peer@service":"b"}`
	apmForm = `{"trace":{"id":"102030405060708090a0b0c0d0e0f"},"parent":{"id":"1"},"transaction":{"id":"1"},"service":{"name":"a"},` +
		`"timestamp":{"us":1767261600000001},"event":{"outcome":"failure"},"destination":{"address":"b"},` +
		`"span":{"id":"ab","name":"get","duration":{"us":4},"destination":{"service":{"resource":"b"}}}}`
	theTrace = "000102030405060708090a0b0c0d0e0f "
)

func mustRead(t *testing.T, input string) []string {
	got, err := read(input)
	require.NoError(t, err)
	return got
}

func TestZipkinV1AndElasticsearchGiveTheSameSpan(t *testing.T) {
	assert.Equal(t, []string{theSpan}, mustRead(t, zipkin1Form))
	assert.Equal(t, []string{theSpan}, mustRead(t, strings.Trim(zipkin1Form, "[]")))
	assert.Equal(t, []string{theSpan}, mustRead(t, elasticForm))
	assert.Equal(t, []string{theSpan}, mustRead(t, indexedForm))
	assert.Equal(t, []string{theSpan}, mustRead(t, apmForm))
	assert.Equal(t, []string{theSpan}, mustRead(t, `{"responses":[`+elasticForm+`]}`))
	assert.Equal(t, []string{theSpan}, mustRead(t, `{"hits":{"hits":[{"_source":`+strings.Trim(zipkinForm, "[]")+`}]}}`))
}

func TestASpanOfZipkinV1MayHoldBothSides(t *testing.T) {
	server := `{"timestamp":1767261600000002,"value":"sr","endpoint":{"serviceName":"b"}},{"timestamp":1767261600000004,"value":"ss"},`
	both := strings.Replace(zipkin1Form, `"annotations":[`, `"annotations":[`+server, 1)
	both = strings.Replace(both, `"value":"x"`, `"value":"x","endpoint":{"serviceName":"a"}`, 1)
	assert.Equal(t, []string{theSpan, theTrace + "ab<1 1767261600000002+2 server get b> flags=2 weight=0"}, mustRead(t, both))
}

func TestASegmentOfXRayIsAServerWithItsCallsBelowIt(t *testing.T) {
	root := theTrace + "1<0 1767261600000000+500000 server a a> flags=0 weight=0"
	call := func(rest string) []string {
		return []string{root, theTrace + "ab<1 1767261600000001+4 " + rest + " weight=0"}
	}
	edit := func(with string) []string {
		return mustRead(t, strings.Replace(xrayForm, `"name":"b","namespace":"remote","fault":true`, with, 1))
	}
	want := call("client b a>b flags=1")
	assert.Equal(t, want, mustRead(t, xrayForm))
	assert.Equal(t, want, mustRead(t, "["+xrayForm+"]"))
	assert.Equal(t, want, mustRead(t, `{"Traces":[{"Id":"x","Segments":[{"Id":"1","Document":`+strconv.Quote(xrayForm)+`}]}]}`))
	assert.Equal(t, call("client S3 a>S3 flags=128"), edit(`"name":"S3","namespace":"aws","error":true`))
	assert.Equal(t, call("client shop@db a>db flags=0"), edit(`"name":"shop@db","namespace":"remote","sql":{"database_type":"PostgreSQL"}`))
	assert.Equal(t, call("client b a>c flags=1"),
		edit(`"name":"b","namespace":"remote","http":{"request":{"url":"http://c/x"},"response":{"status":503}}`))
	assert.Equal(t, call(" work a> flags=0"), edit(`"name":"work"`))
}

func TestWhatXRayHasTwiceOrInPartIsCounted(t *testing.T) {
	first := func(old, with string) string { return mustRead(t, strings.Replace(xrayForm, old, with, 1))[0] }
	assert.Contains(t, first(`"name":"a"`, `"name":"a","inferred":true`), "duplicate")
	assert.Contains(t, first(`"end_time":1767261600.5`, `"in_progress":true`), "in_progress")
	assert.Contains(t, first(`"name":"a"`, `"name":"a","type":"subsegment"`), "batch-get-traces")
	assert.Contains(t, first(`1.7672616E9`, `"noon"`), "not a time")
	assert.Len(t, mustRead(t, strings.Replace(xrayForm, `1.7672616E9`, `"noon"`, 1)), 2, "the subsegment is sound")
}

func TestOtherSignalsAmongSpansAreCounted(t *testing.T) {
	got := mustRead(t, `{"resourceLogs":[]}`+"\n"+specForm+"\n"+`{"resourceMetrics":[]}`)
	require.Len(t, got, 3)
	assert.Equal(t, "logs at 1: ", got[0])
	assert.Contains(t, got[1], "metrics among spans")
}
