package simulator

import "fmt"

func appendGoflow2(b []byte, v *view, before int) []byte {
	const synAckFin = 19 // ORed over a whole connection, the same at both ends
	flags := synAckFin
	if v.outcome == rejected {
		flags = flagsProbe
	}
	return fmt.Appendf(b, `{"type":"IPFIX","time_received_ns":%d787460121,"sequence_num":%d,"sampling_rate":0,"sampler_address":"192.0.2.%s",`+
		`"time_flow_start_ns":%[4]d000000000,"time_flow_end_ns":%[4]d900000000,"bytes":%d,"packets":%d,"src_addr":"%s","dst_addr":"%s","etype":"IPv4",`+
		`"proto":"TCP","src_port":%d,"dst_port":%d,"in_if":1,"out_if":2,"src_mac":"02:00:00:00:00:01","dst_mac":"02:00:00:00:00:02",`+
		`"src_vlan":0,"dst_vlan":0,"vlan_id":0,"ip_tos":0,"forwarding_status":%s,"ip_ttl":0,"ip_flags":0,"tcp_flags":%d,"icmp_type":0,"icmp_code":0,`+
		`"ipv6_flow_label":0,"fragment_id":0,"fragment_offset":0,"src_as":0,"dst_as":0,"next_hop":"0.0.0.0","next_hop_as":0,"src_net":"0.0.0.0/0",`+
		`"dst_net":"0.0.0.0/0","bgp_next_hop":"","bgp_communities":[],"as_path":[],"mpls_ttl":[],"mpls_label":[],"mpls_ip":[],`+
		`"observation_domain_id":0,"observation_point_id":0}`+"\n",
		v.start+20, before/20, either(v.atSender != v.reply, "1", "2"), v.start, v.bytes, v.packets, v.src, v.dst, v.srcPort, v.dstPort,
		either(v.outcome == rejected, "129", "64"), flags)
}

const zeekHeader = "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n#path\tconn\n" +
	"#fields\tts\tuid\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\tservice\tduration\torig_bytes\tresp_bytes\tconn_state\t" +
	"local_orig\tlocal_resp\tmissed_bytes\thistory\torig_pkts\torig_ip_bytes\tresp_pkts\tresp_ip_bytes\ttunnel_parents\n" +
	"#types\ttime\tstring\taddr\tport\taddr\tport\tenum\tstring\tinterval\tcount\tcount\tstring\tbool\tbool\tcount\tstring\t" +
	"count\tcount\tcount\tcount\tset[string]\n"

func appendZeek(b []byte, v *view, before int) []byte {
	return appendConn(b, "%d.250000\tC%016x\t%s\t%d\t%s\t%d\ttcp\t-\t0.125000\t%d\t%d\t%s\tT\tT\t0\t%s\t%d\t%d\t%d\t%d\t-\n", v, before)
}

func appendZeekJSON(b []byte, v *view, before int) []byte {
	return appendConn(b, `{"ts":%d.250001,"uid":"C%016x","id.orig_h":"%s","id.orig_p":%d,"id.resp_h":"%s","id.resp_p":%d,"proto":"tcp",`+
		`"duration":0.12500095367431641,"orig_bytes":%d,"resp_bytes":%d,"conn_state":"%s","local_orig":true,"local_resp":true,"missed_bytes":0,`+
		`"history":"%s","orig_pkts":%d,"orig_ip_bytes":%d,"resp_pkts":%d,"resp_ip_bytes":%d,"ip_proto":6}`+"\n", v, before)
}

func appendConn(b []byte, layout string, v *view, before int) []byte {
	const headers = 52
	refused := v.outcome == rejected
	return fmt.Appendf(b, layout, v.start, mix(uint64(before)), v.src, v.srcPort, v.dst, v.dstPort,
		v.bytes-headers*v.packets, v.bytesBack-headers*v.packetsBack, either(refused, "S0", "SF"), either(refused, "S", "ShADadFf"),
		v.packets, v.bytes, v.packetsBack, v.bytesBack)
}
