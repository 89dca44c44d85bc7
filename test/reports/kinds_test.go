package reports_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

var start = time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC)

const day = "from=2026-01-01T00:00:00Z&to=2026-01-02T00:00:00Z"

// spans turns lines of "SERVICE[,RESOURCE=VALUE...] KIND TRACE.ID<PARENT [KEY=VALUE...]" into OTLP. The keys failed and
// after are the span's status, and its start.
func spans(t *testing.T, text string) string {
	attributes := func(pairs []string) (list []object) {
		for _, pair := range pairs {
			key, value, _ := strings.Cut(pair, "=")
			list = append(list, object{"key": key, "value": object{"stringValue": value}})
		}
		return list
	}
	var all strings.Builder
	for line := range strings.Lines(strings.TrimSpace(text)) {
		words := strings.Fields(line)
		var trace, id, parent int
		_, _ = fmt.Sscanf(words[2], "%d.%d<%d", &trace, &id, &parent) // a root has no parent
		at := start
		span := object{
			"traceId": fmt.Sprintf("%032x", trace), "spanId": fmt.Sprintf("%016x", id), "parentSpanId": fmt.Sprintf("%016x", parent),
			"kind": "SPAN_KIND_" + strings.ToUpper(words[1]), "attributes": attributes(words[3:]),
		}
		for _, word := range words[3:] {
			switch key, value, _ := strings.Cut(word, "="); key {
			case "failed":
				span["status"] = object{"code": 2}
			case "name":
				span["name"] = value
			case "after":
				after, err := time.ParseDuration(value)
				require.NoError(t, err)
				at = start.Add(after)
			}
		}
		span["startTimeUnixNano"] = fmt.Sprint(at.UnixNano())
		span["endTimeUnixNano"] = fmt.Sprint(at.Add(time.Millisecond).UnixNano())
		resource := object{"attributes": attributes(strings.Split("service.name="+words[0], ","))}
		request := object{"resourceSpans": []object{{"resource": resource, "scopeSpans": []object{{"spans": []object{span}}}}}}
		require.NoError(t, json.NewEncoder(&all).Encode(request))
	}
	return all.String()
}

func brief(m *servicemap.Map) (edges []string) {
	for _, e := range m.Edges {
		text := e.Source + " > " + e.Target
		if len(e.Via) > 0 {
			text += " via " + strings.Join(e.Via, ",")
		}
		if e.Network != nil {
			text += fmt.Sprintf(" %dB", e.Network.Bytes)
		}
		if e.Trace != nil {
			text += fmt.Sprintf(" %d/%d", e.Trace.Requests, e.Trace.Errors)
		}
		edges = append(edges, text)
	}
	return edges
}

func TestWhatIsJoinedAndWhatStaysApart(t *testing.T) {
	const istio = " istio.namespace=shop istio.canonical_service="
	for name, c := range map[string]struct {
		spans string
		edges []string
	}{
		"a name that served several joins none": {
			`
			web client 1.1 server.address=gateway.corp server.port=8080
			a server 1.2<1
			web client 2.1 server.address=gateway.corp server.port=8080
			b server 2.2<1
			web client 3.1 server.address=gateway.corp server.port=8080 failed`,
			[]string{"web > a 1/0", "web > b 1/0", "web > gateway.corp 1/1"},
		},
		"another port of the host is another service": {
			`
			web client 1.1 server.address=app.corp server.port=3001
			a server 1.2<1
			web client 2.1 server.address=app.corp server.port=3002 failed`,
			[]string{"web > a 1/0", "web > app.corp:3002 1/1"},
		},
		"loopback is the caller's own host": {
			`
			web,host.name=one client 1.1 server.address=localhost server.port=3002
			cart server 1.2<1
			job,host.name=one client 2.1 server.address=127.0.0.1 server.port=3002 failed
			cron,host.name=two client 3.1 server.address=127.0.0.1 server.port=3002 failed`,
			[]string{"cron > two:3002 1/1", "job > cart 1/1", "web > cart 1/0"},
		},
		"databases on two hosts' loopback": {
			`
			a,host.name=one client 1.1 server.address=localhost server.port=6379 db.system=redis
			b,host.name=two client 2.1 server.address=localhost server.port=6379 db.system=redis`,
			[]string{"a > one/redis 1/0", "b > two/redis 1/0"},
		},
		"a short host is in the caller's namespace": {
			`
			web,k8s.namespace.name=a client 1.1 server.address=api failed
			job,k8s.namespace.name=a client 2.1 server.address=api.b failed
			job,k8s.namespace.name=a client 3.1 server.address=api.b.svc.cluster.local failed
			api,k8s.namespace.name=a server 4.1
			api,k8s.namespace.name=b server 5.1`,
			[]string{"job > b/api 2/2", "web > a/api 1/1"},
		},
		"one host in two environments": {
			`
			web,deployment.environment=prod client 1.1 server.address=cart-svc
			cart,deployment.environment=prod server 1.2<1
			web,deployment.environment=staging client 2.1 server.address=cart-svc
			cart,deployment.environment=staging server 2.2<1
			web,deployment.environment=staging client 3.1 server.address=cart-svc failed
			web,deployment.environment=staging client 4.1 url.full=https://user:secret@api.pay.example/v1
			web,deployment.environment=staging producer 5.1 messaging.destination.name=mail
			mailer,deployment.environment=prod consumer 6.1 messaging.destination.name=mail`,
			[]string{
				"topic:mail > mailer 1/0", "web > cart 1/0", "web@staging > api.pay.example 1/0", "web@staging > cart@staging 2/1",
				"web@staging > topic:mail@staging 1/0",
			},
		},
		"a lone environment adds nothing": {
			`
			web,deployment.environment=staging client 1.1
			cart,deployment.environment=staging server 1.2<1`,
			[]string{"web > cart 1/0"},
		},
		"routing keys on one exchange": {
			`
			a producer 1.1 messaging.destination.name=events messaging.rabbitmq.destination.routing_key=mail
			b producer 2.1 messaging.destination.name=events messaging.rabbitmq.destination.routing_key=resize
			c producer 3.1 messaging.destination.name=orders messaging.rabbitmq.destination.routing_key=new`,
			[]string{"a > topic:events:mail 1/0", "b > topic:events:resize 1/0", "c > topic:orders 1/0"},
		},
		"a pod's name is its workload's": {
			`
			web-7d9f8b6c5d-x2x4z client 1.1
			cart-5f6d8c7b9 server 1.2<1
			web-7d9f8b6c5d-b7k9q client 2.1
			worker-1 server 2.2<1`,
			[]string{"web > cart 1/0", "web > worker-1 1/0"},
		},
		"a waypoint is passed through, and a sidecar stands for a service with no spans": {
			`
			web client 1.1 server.address=cart
			waypoint.shop server 1.2<1 node_id=waypoint~x` + istio + `waypoint
			waypoint.shop client 1.3<2 node_id=waypoint~x` + istio + `waypoint
			cart.shop server 1.4<3 node_id=sidecar~x` + istio + `cart
			cart.shop client 1.5<4 node_id=sidecar~x upstream_cluster=outbound|80||stock.shop.svc.cluster.local failed` + istio + `cart`,
			[]string{"shop/cart > stock.shop.svc.cluster.local 1/1", "web > shop/cart via shop/waypoint 1/0"},
		},
		"taking a connection is no query, though its failure is a failed call": {
			`
			web client 1.1 name=pg-pool.connect db.system=postgresql server.address=db
			web client 1.2<1 name=pg.connect db.system=postgresql server.address=db
			web client 1.3 name=pg.query:SELECT db.system=postgresql server.address=db
			web client 2.1 name=pg-pool.connect db.system=postgresql server.address=db failed
			web client 2.2<1 name=pg.connect db.system=postgresql server.address=db failed`,
			[]string{"web > db 2/1"},
		},
		"public clients are the internet": {
			`
			web server 1.1 client.address=198.51.100.1
			web server 2.1 client.address=198.51.100.2
			web server 3.1 client.address=10.0.0.1`,
			[]string{"internet > web 2/0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := harness.Pipe(t, []byte(spans(t, c.spans)), "map", "-", "--format=json")
			assert.Equal(t, c.edges, brief(result.Map(t)))
			assert.NotContains(t, result.Stdout, "secret")
		})
	}
}

func TestMetricsJoinWhatSpansHaveShown(t *testing.T) {
	t.Parallel()
	traced := spans(t, `
		web,host.name=one client 1.1 server.address=localhost server.port=5432 db.system=postgresql
		web,host.name=one client 2.1 server.address=127.0.0.1 server.port=3002
		cart server 2.2<1`)
	measured := `db_client_operation_duration_count{job="web",server_address="localhost",server_port="5432"} 5
http_client_request_duration_count{job="web",server_address="127.0.0.1",server_port="3002"} 6
http_server_request_duration_count{job="cart",client_address="10.0.0.1"} 6
rpc_client_duration_count{job="web",rpc_service="shop.Fraud"} 7
rpc_server_duration_count{job="fraud",rpc_service="shop.Fraud"} 7
`
	m := harness.Run(t, "map", "--format=json", harness.File(t, "spans.json", traced), harness.File(t, "web.prom", measured)).Map(t)
	require.Equal(t, []string{"web > cart 1/0", "web > fraud", "web > postgresql 1/0"}, brief(m))
	for i, requests := range []uint64{6, 7, 5} {
		assert.Equal(t, requests, m.Edges[i].IPC.Requests)
	}
}

func get[T any](t require.TestingT, server *harness.Server, path string) *T {
	answer := new(T)
	require.NoError(t, json.Unmarshal([]byte(server.OK(http.MethodGet, path, nil)), answer))
	return answer
}

func TestAnAliasOrACorrectionMendsHistory(t *testing.T) {
	t.Parallel()
	inventory := harness.File(t, "inventory.csv", "address,service\n10.0.0.1,chekout\n10.0.0.2,web1\n")
	server := harness.Serve(t, "--inventory", inventory, "--retention=forever")
	send := func(body string) { server.OK(http.MethodPost, "/v1/ingest?wait=true", []byte(body)) }
	const header = "time,src,dst,src_port,dst_port,bytes,opener,seen_at,dst_name\n"
	send(header + "2026-01-01T10:00:00Z,10.0.0.2,10.0.0.1,40000,80,100,src,src,\n2026-01-01T10:00:00Z,10.0.0.1,10.0.0.3,40000,80,7,src,src,old-db\n")
	send(spans(t, "web1 client 1.1 server.address=10.0.0.1\nweb1 client 2.1 server.address=10.0.0.9 server.port=5432"))
	edges := func(t *testing.T) []string { return brief(get[servicemap.Map](t, server, "/v1/graph?"+day)) }
	require.Equal(t, []string{"chekout > old-db 7B", "web1 > 10.0.0.9 1/0", "web1 > chekout 100B 1/0"}, edges(t))

	server.Stop()
	mended := "address,service,aliases\n10.0.0.1,checkout,\n10.0.0.2,web2,\n10.0.0.9:5432,orders,\n,db,old-db\n"
	require.NoError(t, os.WriteFile(inventory, []byte(mended), 0o600))
	server.Start()
	want := []string{"checkout > db 7B", "web1 > checkout 100B 1/0", "web1 > orders 1/0"}
	assert.Equal(t, want, edges(t))

	// The other end's record of the same bytes comes after the correction.
	send(header + "2026-01-01T10:00:00Z,10.0.0.1,10.0.0.3,40000,80,7,src,dst,db\n")
	assert.Equal(t, want, edges(t))
	assert.Equal(t, 2, get[servicemap.BlastRadius](t, server, "/v1/services/db/blast-radius?depth=0&"+day).Total)
	points := get[servicemap.ServiceTraffic](t, server, "/v1/services/db/traffic?"+day).In
	require.Len(t, points, 1)
	assert.EqualValues(t, 7, points[0].Network.Bytes)
}

func TestVersionsAreDeploysAndEnvironmentsAreFiltered(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "--retention=forever", "--inventory", harness.File(t, "owners.csv", "service,owner\nweb,shop\n"))
	server.OK(http.MethodPost, "/v1/ingest?wait=true", []byte(spans(t, `
		web,service.version=1 client 1.1 server.address=db.corp
		web,service.version=2 client 2.1 server.address=db.corp after=7m13s
		web,service.version=2 client 3.1 server.address=db.corp after=16m
		web,service.version=1 client 4.1 server.address=db.corp after=17m30s
		web,service.version=3,deployment.environment.name=Staging client 5.1 server.address=db.corp`)))
	assert.Equal(t, []servicemap.Marker{
		{Time: start.Add(17*time.Minute + 30*time.Second), Service: "web", Text: "version 1"},
		{Time: start.Add(7*time.Minute + 13*time.Second), Service: "web", Text: "version 2"},
	}, get[servicemap.Markers](t, server, "/v1/markers?"+day).Markers)
	for at, version := range map[string]string{"10:05:00": "1", "10:30:00": "1"} {
		web := get[servicemap.Service](t, server, "/v1/services/web?"+day+"&at=2026-01-01T"+at+"Z")
		assert.Equal(t, servicemap.Values{version}, web.Node.Properties["version"], at)
	}
	between := get[servicemap.Service](t, server, "/v1/services/web?from=2026-01-01T10:00:00Z&to=2026-01-01T10:15:00Z")
	assert.Equal(t, servicemap.Values{"2"}, between.Node.Properties["version"])

	staging := get[servicemap.Map](t, server, "/v1/graph?filter=environment=staging&"+day)
	assert.Equal(t, []string{"web@staging > db.corp 1/0"}, brief(staging))
	assert.Equal(t, servicemap.Values{"shop"}, staging.Nodes[1].Properties["owner"])
}

func TestALookupThatComesOrGoesFailsNoComparison(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "--retention=forever")
	server.OK(http.MethodPost, "/v1/ingest?wait=true", []byte(`time,src,dst,src_port,dst_port,bytes,opener
2026-01-01T10:00:00Z,10.0.0.1,10.0.0.53,40000,53,60,src
2026-01-01T10:05:00Z,10.0.0.2,10.0.0.53,40000,53,60,src
2026-01-01T10:05:00Z,10.0.0.2,10.0.0.54,40000,53,60,src
`))
	const ranges = "before_from=2026-01-01T10:00:00Z&before_to=2026-01-01T10:05:00Z&from=2026-01-01T10:05:00Z&to=2026-01-01T10:10:00Z"
	diff := get[servicemap.CheckedDiff](t, server, "/v1/diff?fail_on=added,removed&"+ranges)
	assert.Len(t, diff.Added, 2)
	assert.Len(t, diff.Removed, 1)
	require.Len(t, diff.Verdict.Failures, 1)
	assert.Equal(t, "10.0.0.54", diff.Verdict.Failures[0].Target)
}

func TestNoWalkPassesThroughMonitoring(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "--retention=forever")
	flows := "time,src,dst,src_port,dst_port,bytes,opener,src_name,dst_name\n"
	for i, call := range []string{"5432,app,db", "9464,ops,app", "4318,payments,ops", "8080,prometheus,app", "9090,grafana,prometheus"} {
		port, names, _ := strings.Cut(call, ",")
		flows += fmt.Sprintf("2026-01-01T10:00:00Z,10.0.1.%d,10.0.2.%d,40000,%s,1,src,%s\n", i, i, port, names)
	}
	server.OK(http.MethodPost, "/v1/ingest?wait=true", []byte(flows))
	assert.Equal(t, 1, get[servicemap.BlastRadius](t, server, "/v1/services/db/blast-radius?depth=0&"+day).Total)
	assert.Equal(t, 1, get[servicemap.BlastRadius](t, server, "/v1/services/prometheus/blast-radius?depth=0&"+day).Total)
	own := get[servicemap.Map](t, server, "/v1/services/payments/dependencies?depth=0&"+day)
	require.Equal(t, []string{"payments > ops 1B"}, brief(own))
	assert.True(t, own.Edges[0].Monitoring)
	assert.Len(t, get[servicemap.Map](t, server, "/v1/services/app/callers?depth=0&"+day).Edges, 2)
}
