package traces_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	. "github.com/svcmap/svcmap/internal/layers/traces" //nolint:revive // the kinds are the vocabulary of these scenarios
)

const topic = "messaging.destination.name"

func TestScenarios(t *testing.T) {
	for name, scenario := range map[string]struct {
		spans    []span
		want     []string
		unpaired uint64
	}{
		"a client and its server": {[]span{of("a", Client, 1, 0, "server.address", "b.svc"), of("b", Server, 2, 1)}, []string{"a>b 1"}, 0},
		"no kinds":                {[]span{of("a", 0, 1, 0), of("a", 0, 2, 1), of("b", 0, 3, 2)}, []string{"a>b 1"}, 0},
		"a call to itself":        {[]span{of("a", Client, 1, 0, "server.address", "a.svc"), of("a", Server, 2, 1)}, nil, 0},
		"one client, two servers": {[]span{of("a", Client, 1, 0), of("b", Server, 2, 1), of("b", Server, 3, 1)}, []string{"a>b 2"}, 0},
		"a client under a client": {[]span{of("a", Client, 1, 0, "peer.service", "b"), of("a", Client, 2, 1, "peer.service", "b")}, []string{"a?b 1"}, 0},
		"a server with no name":   {[]span{of("a", Client, 1, 0), of("", Server, 2, 1), of("c", Server, 3, 2)}, nil, 2},
		"a loopback peer":         {[]span{of("a", Client, 1, 0, "server.address", "localhost")}, nil, 1},
		"parents in a ring":       {[]span{of("a", 0, 1, 2), of("a", 0, 2, 1), of("b", 0, 3, 3)}, nil, 1},
		"renamed peers": {[]span{
			of("a", Client, 1, 0, "peer.service", "b"), of("a", Client, 2, 0, "service.peer.name", "b", "server.address", "b.svc"),
			of("a", Client, 3, 0, "net.peer.name", "c"), of("a", Client, 4, 0, "server.address", "c"),
		}, []string{"a?b 2", "a?c 2"}, 0},
		"a server's peer is its caller": {[]span{of("a", Server, 1, 0, "peer.service", "browser")}, []string{"browser>a 1"}, 0},

		"openzipkin/zipkin#1648: a lost span invents no edge": {[]span{of("a", Client, 1, 0), of("c", Server, 4, 3)}, nil, 2},
		"opentelemetry-collector-contrib#48610: a consumer tied only by a link": {
			[]span{of("a", Producer, 1, 0), linked(of("b", Consumer, 1, 0), 2, 1, 1)}, []string{"a~b 1"}, 0,
		},
		"grafana/tempo#4640: both names of db.system": {
			[]span{of("a", Client, 1, 0, "db.system.name", "redis"), of("a", Client, 2, 0, "db.system", "redis")}, []string{"a?redis 2"}, 0,
		},
		"grafana/tempo#3010: a database is its host": {[]span{
			of("a", Client, 1, 0, "db.system", "mysql", "db.name", "x", "server.address", "one"),
			of("a", Client, 2, 0, "db.system", "mysql", "db.name", "y", "server.address", "one"),
			of("a", Client, 3, 0, "db.system", "mysql", "db.name", "x", "server.address", "two"),
			of("a", Client, 4, 0, "db.system", "mysql", "db.namespace", "x", "server.address", "127.0.0.1"),
		}, []string{"a?mysql:x 1", "a?one 2", "a?two 1"}, 0},

		"a topic named like its consumer": {
			[]span{of("a", Producer, 1, 0, topic, "b"), of("b", Consumer, 2, 1, topic, "b")}, []string{"a~topic:b 1", "topic:b~b 1"}, 0,
		},
		"the producer names the topic": {
			[]span{of("a", Producer, 1, 0, topic, "exchange"), linked(of("b", Consumer, 1, 0, topic, "queue"), 2, 1, 1)},
			[]string{"a~topic:exchange 1", "topic:exchange~b 1"},
			0,
		},
		"a batch from two traces, one of them lost": {
			[]span{of("a", Producer, 1, 0, topic, "t"), linked(of("b", Consumer, 1, 0, topic, "t"), 2, 1, 1, 3, 1)},
			[]string{"a~topic:t 1", "topic:t~b 2"},
			1,
		},
		"both parent and link": {
			[]span{of("a", Producer, 1, 0, topic, "t"), linked(of("b", Consumer, 2, 1, topic, "t"), 1, 1, 1)}, []string{"a~topic:t 1", "topic:t~b 1"}, 0,
		},
		"received and then processed": {[]span{
			of("a", Producer, 1, 0, topic, "t"),
			linked(of("b", Client, 1, 0, topic, "t", "messaging.operation.type", "receive"), 2, 1, 1), linked(of("b", Consumer, 2, 1, topic, "t"), 2, 1, 1),
			linked(of("b", Client, 3, 2, "server.address", "broker", "messaging.operation.type", "settle"), 2),
		}, []string{"a~topic:t 1", "topic:t~b 1"}, 0},
		"a temporary queue is its broker": {
			[]span{of("a", Producer, 1, 0, topic, "amq.gen-7", "messaging.destination.temporary", "true", "messaging.system", "rabbitmq")}, []string{"a~rabbitmq 1"}, 0,
		},
		"a server that starts a new trace": {[]span{of("a", Client, 1, 0, "peer.service", "b"), linked(of("b", Server, 1, 0), 2, 1, 1)}, []string{"a>b 1"}, 0},
		"a link that is no call":           {[]span{of("a", Server, 1, 0), linked(of("b", Internal, 1, 0), 2, 1, 1)}, nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			forwards := newShard(t)
			backwards := newShard(t)
			for i := range scenario.spans {
				forwards.add(scenario.spans[i])
				backwards.add(scenario.spans[len(scenario.spans)-1-i])
			}
			for _, s := range []*shard{newShard(t).add(scenario.spans...), forwards, backwards.add(scenario.spans...)} {
				assert.Equal(t, scenario.want, s.edges())
				assert.Equal(t, scenario.unpaired, s.totals().Unpaired)
				assert.Equal(t, uint64(len(scenario.spans)), s.totals().Spans)
			}
		})
	}
}

func TestLatePartnerRetractsTheInferredCalleeAcrossWindows(t *testing.T) {
	client := of("a", Client, 1, 0, "server.address", "api.example.com")
	server := of("b", Server, 2, 1, "http.route", "/pay")
	client.At = -time.Second
	client.Duration = 80 * time.Millisecond
	server.At = 20 * time.Minute
	server.Failed = true
	s := newShard(t).add(client)
	assert.Equal(t, []string{"a?api.example.com 1"}, s.edges())
	assert.Equal(t, topology.External, s.only().Callee.Kind())

	edge := s.add(server).only()
	assert.Equal(t, "b", edge.Target)
	require.Len(t, edge.Endpoints, 1)
	assert.Equal(t, "/pay", edge.Endpoints[0].Name)
	assert.Equal(t, calls.Counts{Requests: 1, Errors: 1}, edge.Endpoints[0].Counts)
	assert.InEpsilon(t, 80*time.Millisecond, edge.Latency.Quantile(0.5), 0.07)
	assert.Len(t, edge.FailedExamples, 1)
}

func TestSpansBeyondReachDoNotPair(t *testing.T) {
	server := of("b", Server, 2, 1)
	server.At = Reach*time.Microsecond + time.Second
	assert.Empty(t, newShard(t).add(of("a", Client, 1, 0), server).edges())
}

func TestSamplingWeights(t *testing.T) {
	for state, want := range map[string]uint64{"ot=th:c": 4, "x=y, ot=rv:1;th:8": 2, "ot=th:0": 1, "ot=th:e6666666666666": 10, "ot=rv:1": 0, "ot=th:x": 0, "": 0} {
		client := of("a", Client, 1, 0)
		client.State = state
		edge := newShard(t).add(client, of("b", Server, 2, 1)).only()
		estimate, known := edge.Estimated()
		assert.Equal(t, []any{uint64(1), max(want, 1), want > 0}, []any{edge.Requests, estimate, known}, state)
	}
	root := of("a", Server, 9, 0, "sampler.type", "probabilistic", "sampler.param", "0.01")
	edge := newShard(t).add(of("a", Client, 1, 9), of("b", Server, 2, 1)).add(root).only()
	estimate, _ := edge.Estimated()
	assert.Equal(t, uint64(100), estimate, "a root that comes last weighs its whole trace")
}

func zipkin(id, parent, service, more string) string {
	return fmt.Sprintf(`[{"traceId":"a","id":%q,"parentId":%q,"localEndpoint":{"serviceName":%q},%s}]`, id, parent, service, more)
}

func TestZipkinSharedSpansAndFragments(t *testing.T) {
	bodies := []string{
		zipkin("1", "", "a", `"kind":"CLIENT","timestamp":1000,"remoteEndpoint":{"serviceName":"b-lb"}`),
		zipkin("1", "", "a", `"timestamp":1000,"tags":{"error":""}`),
		zipkin("1", "", "b", `"kind":"SERVER","shared":true,"timestamp":1001`),
		zipkin("1", "", "b", `"kind":"SERVER","shared":true,"timestamp":1002`),
		zipkin("1", "", "b", `"shared":true,"tags":{"late":"tag"}`),
		zipkin("2", "1", "b", `"kind":"CLIENT","timestamp":1003,"remoteEndpoint":{"serviceName":"db"}`),
		zipkin("4", "2", "d", `"kind":"SERVER","shared":true,"timestamp":1004`),
	}
	for range 2 {
		s := newShard(t)
		for _, body := range bodies {
			s.addJSON(body)
		}
		assert.Equal(t, []string{"a>b 2", "b?db 1"}, s.edges())
		assert.Equal(t, uint64(2), s.totals().Calls.Read()[0].Errors)
		slices.Reverse(bodies)
	}
}

func TestALatePartOfASharedSpanMayHaveAnotherTime(t *testing.T) {
	bodies := []string{
		zipkin("1", "", "a", `"kind":"CLIENT","timestamp":1000,"duration":90`),
		zipkin("1", "", "b", `"kind":"SERVER","shared":true,"timestamp":1010,"duration":50`),
		zipkin("1", "", "b", `"shared":true,"timestamp":1040,"tags":{"late":"tag"}`),
	}
	for range 2 {
		s := newShard(t)
		for _, body := range bodies {
			s.addJSON(body)
		}
		assert.Equal(t, []string{"a>b 1"}, s.edges())
		slices.Reverse(bodies)
	}
}

func TestJaegerReferences(t *testing.T) {
	trace := func(child string) string {
		return `{"data":[{"traceID":"a","spans":[{"traceID":"a","spanID":"1","startTime":5,"processID":"p1"},
			{"traceID":"000a","spanID":"2","startTime":6,"processID":"p2",` + child + `}],
			"processes":{"p1":{"serviceName":"a"},"p2":{"serviceName":"b"}}}]}`
	}
	twice := trace(`"parentSpanID":"1","references":[{"refType":"CHILD_OF","traceID":"a","spanID":"0001"}]`)
	assert.Equal(t, []string{"a>b 1"}, newShard(t).addJSON(twice).edges(), "jaegertracing/spark-dependencies#259")
	follows := trace(`"references":[{"refType":"FOLLOWS_FROM","traceID":"a","spanID":"1"}]`)
	assert.Equal(t, []string{"a~b 1"}, newShard(t).addJSON(follows).edges(), "jaegertracing/spark-dependencies#8")
}
