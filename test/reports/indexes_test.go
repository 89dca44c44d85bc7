package reports_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each is a client's span of web, which failed at cart.
var indexedSpans = map[string]string{
	"Data Prepper": `{"traceId":"01","spanId":"ab","parentSpanId":"","name":"get","kind":"SPAN_KIND_CLIENT","serviceName":"web",` +
		`"startTime":"2026-01-01T10:00:00.1Z","endTime":"2026-01-01T10:00:00.35Z","durationInNanos":250000000,"status.code":2,` +
		`"traceGroupFields":{"durationInNanos":1},"span.attributes.peer@service":"cart","resource.attributes.service@name":"web"}`,
	"the OpenSearch exporter": `{"attributes":{"peer.service":"cart"},"endTime":"2026-01-01T10:00:00.35Z","kind":"Client","name":"get",` +
		`"resource":{"service.name":"web"},"spanId":"ab","startTime":"2026-01-01T10:00:00.1Z","status":{"code":"Error"},` +
		`"@timestamp":"0001-01-01T00:00:00Z","traceId":"01"}`,
	"the Elasticsearch exporter": `{"@timestamp":"1767261600100.000000","trace_id":"01","span_id":"ab","name":"get","kind":"Client",` +
		`"duration":250000000,"attributes":{"peer.service":"cart"},"status":{"code":"Error"},"resource":{"attributes":{"service.name":"web"}}}`,
	"its older form": `{"@timestamp":"2026-01-01T10:00:00.1Z","Attributes":{"peer":{"service":"cart"}},"Duration":250000,` +
		`"EndTimestamp":"2026-01-01T10:00:00.35Z","Kind":"SPAN_KIND_CLIENT","Name":"get","Resource":{"service":{"name":"web"}},` +
		`"SpanId":"ab","TraceId":"01","TraceStatus":2}`,
	"APM with dotted keys": `{"@timestamp":"2026-01-01T10:00:00.1Z","trace.id":"01","transaction.id":"aa","service.name":"web","span.id":"ab",` +
		`"span.duration.us":250000,"span.destination.service.resource":"cart:80","event.outcome":"failure","processor.event":"span"}`,
	"Elastic APM": `{"trace":{"id":"01"},"transaction":{"id":"aa"},"service":{"name":"web"},"timestamp":{"us":1767261600100000},` +
		`"span":{"id":"ab","name":"get","type":"external","duration":{"us":250000},"destination":{"service":{"resource":"cart:80"}}},` +
		`"destination":{"address":"cart","port":80},"event":{"outcome":"failure"},"processor":{"event":"span"}}`,
}

const ecsFlow = `{"@timestamp":"2026-01-01T10:00:00.000Z","source":{"ip":"10.0.0.1","port":40000,"bytes":4},` +
	`"destination":{"ip":"10.0.1.1","port":80,"bytes":5},"network":{"transport":"tcp"},"event":{"type":["connection","allowed"]}}`

// asIndexGivesThem returns the forms in which documents come out of an index.
func asIndexGivesThem(t *testing.T, documents ...string) map[string]string {
	var hits []string
	for _, document := range documents {
		hits = append(hits, `{"_index":"a","_id":"1","_source":`+document+`,"sort":[1]}`)
	}
	answer := `{"took":1,"_shards":{"total":1},"hits":{"total":{"value":1},"hits":[` + strings.Join(hits, ",") + `]},"aggregations":{}}`
	var indented bytes.Buffer
	require.NoError(t, json.Indent(&indented, []byte(answer), "", "  "))
	const lastPage = `{"_scroll_id":"x","hits":{"hits":[]}}`
	return map[string]string{
		"an answer": answer, "indented": indented.String(), "pages": answer + "\n" + lastPage + "\n", "hits on lines": strings.Join(hits, "\n"),
		"documents on lines": strings.Join(documents, "\n"), "a list": "[" + strings.Join(documents, ",") + "]",
	}
}

func TestSpansOfASearchIndex(t *testing.T) {
	for name, document := range indexedSpans {
		for form, input := range asIndexGivesThem(t, document) {
			t.Run(name+" in "+form, func(t *testing.T) {
				t.Parallel()
				m := mapOf(t, hosts, input)
				require.Equal(t, []string{"web > cart 1/1"}, brief(m))
				assert.InEpsilon(t, 250, m.Edges[0].Trace.Latency.P50, 0.1)
				assert.Equal(t, start, m.From)
				assert.Empty(t, m.Records.Skipped)
			})
		}
	}
}

func TestTransactionsOfElasticAPMPairWithItsSpans(t *testing.T) {
	const common = `"trace":{"id":"01"},"service":{"name":"stock"},"timestamp":{"us":1767261600100000}`
	m := mapOf(t, hosts, asIndexGivesThem(t, indexedSpans["Elastic APM"],
		`{`+common+`,"parent":{"id":"ab"},"transaction":{"id":"ac","type":"request","duration":{"us":9}}}`,
		`{`+common+`,"parent":{"id":"ac"},"transaction":{"id":"ac"},"span":{"id":"ad","type":"db","subtype":"redis","duration":{"us":9},`+
			`"destination":{"service":{"resource":"redis"}}}}`,
		`{`+common+`,"transaction":{"id":"ac"},"error":{"id":"1"}}`)["an answer"])
	assert.Equal(t, []string{"stock > redis 1/0", "web > stock 1/1"}, brief(m))
	assert.Equal(t, map[string]uint64{"logs": 1}, m.Records.Skipped)
}

func TestFlowsOfASearchIndex(t *testing.T) {
	aws := func(eni string) string {
		return with(ecsFlow, `"event"`, `"aws":{"vpcflow":{"interface_id":"`+eni+`"}},"event"`)
	}
	beat := func(agent string, final bool) string {
		return with(ecsFlow, `"event"`, fmt.Sprintf(`"agent":{"type":"packetbeat","id":%q},"type":"flow","flow":{"final":%t},"event"`, agent, final))
	}
	for name, documents := range map[string][]string{
		"the common schema": {ecsFlow, with(ecsFlow, "allowed", "denied", "10.0.1.1", "10.0.1.2")},
		"with dotted keys": {
			`{"@timestamp":1767261600000,"source.ip":"10.0.0.1","source.port":40000,"destination.ip":"10.0.1.1","destination.port":80,"network.bytes":9}`,
		},
		"both ends' logs of AWS":  {aws("eni-1"), aws("eni-2")},
		"Packetbeat at both ends": {beat("a", false), beat("a", true), beat("b", true)},
		"AWS's own fields": {
			`{"interface_id":"eni-1","srcaddr":"10.0.0.1","dstaddr":"10.0.1.1","srcport":40000,"dstport":80,"bytes":9,"start":1767261600,"action":"ACCEPT"}`,
		},
		"goflow2": {with(jsonShapes["goflow2"].record, "10.0.0.2", "10.0.1.1")},
	} {
		for form, input := range asIndexGivesThem(t, documents...) {
			t.Run(name+" in "+form, func(t *testing.T) {
				t.Parallel()
				m := mapOf(t, hosts, input)
				assert.Equal(t, []string{"web > cart 9B"}, brief(m))
				assert.EqualValues(t, len(documents), m.Records.Read)
				assert.Equal(t, start, m.From)
			})
		}
	}
}
