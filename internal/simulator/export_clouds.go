package simulator

import (
	"fmt"
	"strings"
)

func gcpArray() *exporter {
	return &exporter{head: "[", end: func(int) string { return "\n]\n" }, append: func(b []byte, v *view, before int) []byte {
		return appendGCP(append(b, either(before == 0, "\n", ",\n")...), v)
	}}
}

func appendGCPLine(b []byte, v *view, _ int) []byte { return append(appendGCP(b, v), '\n') }

func appendGCP(b []byte, v *view) []byte {
	stamp := v.stamp()
	b = fmt.Appendf(b, `{"insertId":"%s","jsonPayload":{"bytes_sent":"%d","connection":{"dest_ip":"%s","dest_port":%d,"protocol":6,"src_ip":"%s","src_port":%d}`,
		v.observer[7:], v.bytes, v.dst, v.dstPort, v.src, v.srcPort)
	b = appendGCPEnd(b, "dest", v.to, v.dst)
	b = fmt.Appendf(b, `%s,"end_time":"%s","packets_sent":"%d","reporter":"%s"`,
		either(v.outcome == rejected, `,"disposition":"DROPPED"`, ""), stamp, v.packets, either(v.atSender, "SRC", "DEST"))
	b = appendGCPEnd(b, "src", v.from, v.src)
	return fmt.Appendf(b, `,"start_time":"%[1]s"},"logName":"projects/%[2]s/logs/compute.googleapis.com%%2Fvpc_flows","receiveTimestamp":"%[1]s",`+
		`"resource":{"labels":{"location":"us-east1","project_id":"%[2]s","subnetwork_id":"1234567890123456789","subnetwork_name":"main"},`+
		`"type":"gce_subnetwork"},"timestamp":"%[1]s"}`, stamp, Namespace)
}

func appendGCPEnd(b []byte, end string, n *node, address string) []byte {
	if n.kind == kindExternal {
		return fmt.Appendf(b, `,"%s_location":{"asn":64496,"continent":"Europe","country":"irl"}`, end)
	}
	return fmt.Appendf(b, `,"%[1]s_instance":{"managed_instance_group":{"name":"%[2]s","region":"us-east1"},"project_id":"%[3]s","region":"us-east1",`+
		`"vm_name":"%[4]s","zone":"us-east1-b"},"%[1]s_vpc":{"project_id":"%[3]s","subnetwork_name":"main","subnetwork_region":"us-east1","vpc_name":"main"}`,
		end, n.name, Namespace, pod(n, address))
}

// azureRecord is the text round the tuples of one record, and how to write one of those.
type azureRecord struct {
	open, close string
	tuple       func(b []byte, v *view) []byte
}

const (
	tuplesInRecord = 20
	azureGroup     = "/SUBSCRIPTIONS/00000000-0000-0000-0000-000000000000/RESOURCEGROUPS/FLEET/PROVIDERS/MICROSOFT.NETWORK/"
)

func nsgRecord(version int) azureRecord {
	return azureRecord{
		open: fmt.Sprintf(`{"time":"2026-01-01T10:00:00.0000000Z","macAddress":"000D3A000001","category":"NetworkSecurityGroupFlowEvent",`+
			`"resourceId":"%sNETWORKSECURITYGROUPS/MAIN","operationName":"NetworkSecurityGroupFlowEvents",`+
			`"properties":{"Version":%d,"flows":[{"rule":"UserRule_main","flows":[{"mac":"000D3A000001","flowTuples":[`, azureGroup, version),
		close: "]}]}]}}",
		tuple: func(b []byte, v *view) []byte {
			b = fmt.Appendf(b, "%d,%s,%s,%d,%d,T,%s,%s", v.start, v.src, v.dst, v.srcPort, v.dstPort, either(v.atSender, "O", "I"), either(v.outcome == rejected, "D", "A"))
			if version == 1 {
				return b
			}
			return appendAzureCounts(append(b, ",E"...), v)
		},
	}
}

func vnetRecord() azureRecord {
	return azureRecord{
		open: `{"time":"2026-01-01T10:00:00.0000000Z","flowLogVersion":4,"macAddress":"000D3A000001","category":"FlowLogFlowEvent",` +
			`"flowLogResourceID":"` + azureGroup + `NETWORKWATCHERS/MAIN/FLOWLOGS/MAIN","targetResourceID":"` + azureGroup + `VIRTUALNETWORKS/MAIN",` +
			`"operationName":"FlowLogFlowEvent","flowRecords":{"flows":[{"aclID":"main","flowGroups":[{"rule":"UserRule_main","flowTuples":[`,
		close: "]}]}]}}",
		tuple: func(b []byte, v *view) []byte {
			return appendAzureCounts(fmt.Appendf(b, "%d250,%s,%s,%d,%d,6,%s,%s,NX", v.start, v.src, v.dst, v.srcPort, v.dstPort,
				either(v.atSender, "O", "I"), either(v.outcome == rejected, "D", "E")), v)
		},
	}
}

func appendAzureCounts(b []byte, v *view) []byte {
	return fmt.Appendf(b, ",%d,%d,%d,%d", v.packets, v.bytes, v.packetsBack, v.bytesBack)
}

func azureLines(record azureRecord) *exporter { return record.exporter("]}\n" + `{"records":[`) }
func azureBlob(record azureRecord) *exporter  { return record.exporter(",") }

func (r azureRecord) exporter(between string) *exporter {
	between = strings.Join([]string{r.close, r.open}, between)
	return &exporter{
		head: `{"records":[` + r.open, keeps: isRequest, end: func(int) string { return r.close + "]}\n" },
		append: func(b []byte, v *view, before int) []byte {
			if before > 0 {
				b = append(b, either(before%tuplesInRecord == 0, between, ",")...)
			}
			return append(r.tuple(append(b, '"'), v), '"')
		},
	}
}
