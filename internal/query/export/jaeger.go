package export

import "github.com/svcmap/svcmap/internal/servicemap"

// JaegerAnswer is the envelope of Jaeger's HTTP API, which leaves the three numbers zero for dependencies.
type JaegerAnswer struct {
	Data   []JaegerLink  `json:"data"`
	Total  int           `json:"total"`
	Limit  int           `json:"limit"`
	Offset int           `json:"offset"`
	Errors []JaegerError `json:"errors"`
}

// JaegerLink is an edge. CallCount is zero where only flow logs saw it.
type JaegerLink struct {
	Parent    string `json:"parent"`
	Child     string `json:"child"`
	CallCount uint64 `json:"callCount"`
}

// JaegerError is an HTTP status and its cause.
type JaegerError struct {
	Code    int    `json:"code"`
	Message string `json:"msg"`
}

// Jaeger returns the edges with the service at either end, or all. Those that are inferred are left out, since the
// format cannot mark them.
func Jaeger(m *servicemap.Map, service string) *JaegerAnswer {
	answer := &JaegerAnswer{Data: []JaegerLink{}}
	for i := range m.Edges {
		if edge := &m.Edges[i]; !edge.Inferred && (service == "" || service == edge.Source || service == edge.Target) {
			requests, _ := edge.Calls().Busiest()
			answer.Data = append(answer.Data, JaegerLink{Parent: edge.Source, Child: edge.Target, CallCount: requests})
		}
	}
	return answer
}
