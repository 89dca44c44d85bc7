//go:build unix

package lanes

import (
	"fmt"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// Layer is one as answers name it.
type Layer string

// The layers.
const (
	Network Layer = "network"
	IPC     Layer = "ipc"
	Trace   Layer = "trace"
)

// Each call goes to the service "backend".
const (
	flowFormat = `{"time":%d,"src":"10.0.0.1","dst":"10.0.0.2","src_port":%d,"dst_port":443,"protocol":6,` +
		`"bytes":100,"packets":1,"opener":"src","src_name":%q,"dst_name":"backend"}` + "\n"
	sampleFormat = `istio_requests_total{instance="proxy-%d",reporter="source",response_code="200",` +
		`source_workload_namespace="shop",source_app=%q,` +
		`destination_workload_namespace="shop",destination_app="backend"} %d %d` + "\n"
	spansFormat = `[{"traceId":"%032[1]x","id":"0000000000000001","kind":"CLIENT","name":"get",` +
		`"timestamp":%[2]d,"duration":2000,"localEndpoint":{"serviceName":%[3]q}},` +
		`{"traceId":"%032[1]x","id":"0000000000000002","parentId":"0000000000000001","kind":"SERVER","name":"get",` +
		`"timestamp":%[2]d,"duration":1000,"localEndpoint":{"serviceName":"backend"}}]`
)

// request adds one to the call's count. Requests with different serial numbers add up.
func (c Call) request(serial int, at time.Time) (path string, body []byte) {
	switch c.Layer {
	case IPC:
		body = fmt.Appendf(nil, sampleFormat, serial, c.Caller, 0, at.UnixMilli())
		return "/v1/ingest", fmt.Appendf(body, sampleFormat, serial, c.Caller, 1, at.Add(15*time.Second).UnixMilli())
	case Trace:
		return "/api/v2/spans", fmt.Appendf(nil, spansFormat, serial, at.UnixMicro(), c.Caller)
	default:
		return "/v1/ingest", fmt.Appendf(nil, flowFormat, at.Unix(), 32768+serial%28000, c.Caller)
	}
}

func countsOf(m *servicemap.Map) Counts {
	counts := Counts{}
	for _, edge := range m.Edges {
		caller := strings.TrimPrefix(edge.Source, "shop/")
		if edge.Network != nil {
			counts[Call{Network, caller}] += edge.Network.Packets
		}
		if edge.IPC != nil {
			counts[Call{IPC, caller}] += edge.IPC.Requests
		}
		if edge.Trace != nil {
			counts[Call{Trace, caller}] += edge.Trace.Requests
		}
	}
	return counts
}
