package main

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/layers/ipc/ipctest"
)

// The mesh is scraped every 15 seconds for a quarter of an hour. Each edge has 200 requests between two scrapes.
const (
	meshServices, meshCallees = 200, 5
	meshScrapes, meshStep     = 61, 200
	meshRequests              = (meshScrapes - 1) * meshStep
	// samplesPerWrite is the default of Prometheus 3.
	samplesPerWrite = 2000
)

func meshTime(scrape int) int64 {
	return time.Date(2026, 1, 1, 12, 0, 15*scrape, 0, time.UTC).UnixMilli()
}

func meshEdge(edge int) (caller, callee string) {
	return fmt.Sprint("service-", edge/meshCallees), fmt.Sprint("service-", (edge/meshCallees+1+edge%meshCallees)%meshServices)
}

// meshSeries gives each series the value that it gains from one scrape to the next. Two of three are sizes, which do not matter.
func meshSeries() (series []ipctest.Sample) {
	bounds := strings.Fields("0.5 1 5 10 25 50 100 250 500 1000 2500 5000 10000 30000 60000 300000 600000 1800000 3600000 +Inf")
	for edge := range meshServices * meshCallees {
		caller, callee := meshEdge(edge)
		shared := ipctest.Istio("", "source", caller, callee, "job", "kubernetes-pods", "instance", caller+":15020",
			"connection_security_policy", "mutual_tls", "destination_service", callee+".shop.svc.cluster.local", "destination_service_name", callee)
		for end, name := range map[string]string{"source": caller, "destination": callee} {
			shared[end+"_workload"] = name + "-v1"
			shared[end+"_app"] = name
			shared[end+"_version"] = "v1"
			shared[end+"_cluster"] = "Kubernetes"
			shared[end+"_principal"] = "spiffe://cluster.local/ns/shop/sa/" + name
			shared[end+"_canonical_revision"] = "v1"
		}
		add := func(name, bound string, step int) {
			labels := maps.Clone(shared)
			labels["__name__"] = name
			if bound != "" {
				labels["le"] = bound
			}
			series = append(series, ipctest.Sample{Labels: labels, Value: float64(step)})
		}
		add("istio_requests_total", "", meshStep)
		for _, name := range []string{"istio_request_duration_milliseconds", "istio_request_bytes", "istio_response_bytes"} {
			for i, bound := range bounds {
				add(name+"_bucket", bound, min(meshStep, 20*i))
			}
			add(name+"_count", "", meshStep)
			add(name+"_sum", "", 30*meshStep)
		}
	}
	return series
}

func meshWrites(version int) (header http.Header, bodies [][]byte, samples int) {
	series := meshSeries()
	for scrape := range meshScrapes {
		for batch := range slices.Chunk(slices.Clone(series), samplesPerWrite) {
			for i := range batch {
				batch[i].Millis = meshTime(scrape)
				batch[i].Value *= float64(1000 + scrape)
			}
			var body []byte
			header, body = ipctest.Request(version, batch...)
			bodies = append(bodies, body)
			samples += len(batch)
		}
	}
	return header, bodies, samples
}

// meshEvents has an event for each instance and scrape, with a counter for each callee and endpoint.
func meshEvents() (stream []byte, samples int) {
	const instances, endpoints = 10, 4
	var out bytes.Buffer
	for scrape := range meshScrapes {
		for instance := range meshServices * instances {
			caller, _ := meshEdge(instance / instances * meshCallees)
			fmt.Fprintf(&out, "id: %d\ndata: {\"time\":%d,\"labels\":{\"nf.app\":%q,\"nf.node\":\"i-%d\"},\"metrics\":[", samples, meshTime(scrape), caller, instance)
			for i := range meshCallees * endpoints {
				_, callee := meshEdge(instance/instances*meshCallees + i/endpoints)
				fmt.Fprintf(&out, `{"name":"ipc.client.call","labels":{"ipc.server.app":%q,"ipc.endpoint":"/v1/route-%d","ipc.protocol":"grpc",`+
					`"ipc.result":"success","ipc.attempt":"initial"},"value":%d},`, callee, i%endpoints, (1000+scrape)*meshStep/instances/endpoints)
				samples++
			}
			out.Truncate(out.Len() - 1)
			out.WriteString("]}\n\n")
		}
	}
	return out.Bytes(), samples
}
