package decode

import (
	"bytes"

	"github.com/svcmap/svcmap/internal/layers/traces"
)

// apmAttributes gives the OpenTelemetry attribute for each field of Elastic APM that has another name.
var apmAttributes = map[string]string{
	"service.environment": "deployment.environment", "kubernetes.namespace": "k8s.namespace.name", "host.hostname": "host.name",
	"destination.address": "server.address", "destination.port": "server.port", "url.original": "url.full", "client.ip": "client.address",
	"span.db.instance": "db.name", "span.message.queue.name": "messaging.destination", "transaction.message.queue.name": "messaging.destination",
}

func (d *Decoder) takeAPMField(s *indexedSpan, path, value []byte) {
	switch string(path) {
	case "transaction.id":
		s.transaction = value
	case "span.type", "transaction.type":
		s.category = value
	case "span.subtype":
		s.system = value
	case "span.action":
		s.action = value
	case "span.destination.service.resource":
		s.target = value
	default:
		if name, renamed := apmAttributes[string(path)]; renamed {
			path = []byte(name)
		}
		d.draft.Set(traces.AttributeOf(path), value)
		d.resource.Set(traces.AttributeOf(path), value)
	}
}

// describeAPM reads a transaction as a server's or a consumer's span, and a span that leaves the service as its counterpart.
func (d *Decoder) describeAPM(s *indexedSpan) {
	span := &d.draft
	isTransaction := span.ID == 0
	if isTransaction {
		span.ID = d.parseID(s.transaction, 8).Low
	}
	messaging := string(s.category) == "messaging"
	switch {
	case messaging && (isTransaction || string(s.action) == "receive"):
		span.Kind = traces.Consumer
	case isTransaction:
		span.Kind = traces.Server
	case messaging:
		span.Kind = traces.Producer
	case s.target != nil:
		span.Kind = traces.Client
	}
	if messaging {
		span.Set(traces.AttributeOf([]byte("messaging.system")), s.system)
	} else if string(s.category) == "db" {
		span.Set(traces.AttributeOf([]byte("db.system")), s.system)
	} else if host, port, _ := bytes.Cut(s.target, []byte(":")); len(host) > 0 { // it counts only where destination is missing
		span.Set(traces.AttributeOf([]byte("net.peer.name")), host)
		span.Set(traces.AttributeOf([]byte("net.peer.port")), port)
	}
}
