package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/svcmap/svcmap/internal/simulator"
)

// reader is a format, and how DuckDB takes from it the columns of the baseline query.
type reader struct {
	format simulator.Format
	// perConnection is the records that a connection gives.
	perConnection int
	speedup       float64
	// scan has %s for the file. It reads the main fields that svcmap does. Those that the baseline has no use for
	// are only tested for being there, so that DuckDB does not drop them.
	scan string
}

func readerCases() []reader {
	const (
		instance = `STRUCT(project_id VARCHAR, managed_instance_group STRUCT(name VARCHAR))`
		vpc      = `STRUCT(project_id VARCHAR, vpc_name VARCHAR)`
		pod      = `STRUCT(namespace VARCHAR, pod_name VARCHAR)`
		gcp      = `SELECT epoch(p.start_time)::BIGINT AS start, p.connection.src_ip AS srcaddr, p.connection.dest_ip AS dstaddr,
			p.connection.src_port AS srcport, p.connection.dest_port AS dstport, p.bytes_sent AS bytes, p.packets_sent AS packets
			FROM (SELECT jsonPayload AS p FROM read_json('%s', columns = {jsonPayload: 'STRUCT(start_time TIMESTAMP, bytes_sent BIGINT,
			packets_sent BIGINT, reporter VARCHAR, connection STRUCT(src_ip VARCHAR, dest_ip VARCHAR, src_port INT, dest_port INT, protocol INT),
			src_instance ` + instance + `, dest_instance ` + instance + `, src_vpc ` + vpc + `, dest_vpc ` + vpc + `)'}, format = `
		tuples = ` AS start, t[2] AS srcaddr, t[3] AS dstaddr, t[4]::INT AS srcport, t[5]::INT AS dstport, t[11]::BIGINT + t[13]::BIGINT AS bytes,
			t[10]::BIGINT + t[12]::BIGINT AS packets FROM (SELECT string_split(unnest(g.flowTuples), ',') AS t FROM (SELECT unnest(f.`
		zeek = `SELECT ts::BIGINT AS start, "id.orig_h" AS srcaddr, "id.resp_h" AS dstaddr, "id.orig_p" AS srcport, "id.resp_p" AS dstport,
			2 * (orig_ip_bytes + resp_ip_bytes) AS bytes, orig_pkts + resp_pkts AS packets FROM `
	)
	return []reader{
		{simulator.Hubble, 4, 1.5, `SELECT epoch(flow.time)::BIGINT AS start, flow.IP.source AS srcaddr, flow.IP.destination AS dstaddr,
			flow.l4.TCP.source_port AS srcport, flow.l4.TCP.destination_port AS dstport, 2 AS bytes, 1 AS packets
			FROM read_json('%s', format = 'newline_delimited', columns = {flow: 'STRUCT("time" TIMESTAMP,
			IP STRUCT(source VARCHAR, destination VARCHAR), l4 STRUCT(TCP STRUCT(source_port INT, destination_port INT)),
			verdict VARCHAR, is_reply BOOLEAN, source ` + pod + `, destination ` + pod + `)'})`},
		{simulator.GCP, 4, 1.5, gcp + `'newline_delimited'))`},
		{simulator.GCPArray, 4, 1.5, gcp + `'array'))`},
		{simulator.AzureNSG, 2, 1.5, `SELECT t[1]::BIGINT` + tuples + `flows) AS g FROM (SELECT unnest(r.properties.flows) AS f
			FROM (SELECT unnest(records) AS r FROM read_json('%s', format = 'newline_delimited',
			columns = {records: 'STRUCT(properties STRUCT(flows STRUCT(flows STRUCT(flowTuples VARCHAR[])[])[]))[]'})))))`},
		{simulator.AzureVNet, 2, 1.5, `SELECT t[1]::BIGINT // 1000` + tuples + `flowGroups) AS g FROM (SELECT unnest(r.flowRecords.flows) AS f
			FROM (SELECT unnest(records) AS r FROM read_json('%s', format = 'newline_delimited',
			columns = {records: 'STRUCT(flowRecords STRUCT(flows STRUCT(flowGroups STRUCT(flowTuples VARCHAR[])[])[]))[]'})))))`},
		{simulator.NetObserv, 4, 1.5, `SELECT TimeFlowStartMs // 1000 AS start, SrcAddr AS srcaddr, DstAddr AS dstaddr, SrcPort AS srcport,
			DstPort AS dstport, Bytes AS bytes, Packets AS packets FROM read_json('%s', format = 'newline_delimited',
			columns = {TimeFlowStartMs: 'BIGINT', SrcAddr: 'VARCHAR', DstAddr: 'VARCHAR', SrcPort: 'INT', DstPort: 'INT', Bytes: 'BIGINT', Packets: 'BIGINT',
			Proto: 'INT', FlowDirection: 'INT', Sampling: 'INT', SrcK8S_Namespace: 'VARCHAR', SrcK8S_OwnerName: 'VARCHAR',
			DstK8S_Namespace: 'VARCHAR', DstK8S_OwnerName: 'VARCHAR'})` +
			present("Proto", "FlowDirection", "Sampling", "SrcK8S_Namespace", "SrcK8S_OwnerName", "DstK8S_Namespace", "DstK8S_OwnerName")},
		{simulator.Goflow2, 4, 1.5, `SELECT time_flow_start_ns // 1000000000 AS start, src_addr AS srcaddr, dst_addr AS dstaddr, src_port AS srcport,
			dst_port AS dstport, bytes, packets FROM read_json('%s', format = 'newline_delimited', columns = {time_flow_start_ns: 'BIGINT',
			src_addr: 'VARCHAR', dst_addr: 'VARCHAR', src_port: 'INT', dst_port: 'INT', bytes: 'BIGINT', packets: 'BIGINT',
			proto: 'VARCHAR', sampler_address: 'VARCHAR', sampling_rate: 'INT', tcp_flags: 'INT', forwarding_status: 'INT'})` +
			present("proto", "sampler_address", "sampling_rate", "tcp_flags", "forwarding_status")},
		{simulator.Zeek, 1, 1, zeek + `read_csv('%s', delim = '\t', skip = 7, header = false, auto_detect = false, quote = '', nullstr = '-',
			columns = {ts: 'DOUBLE', uid: 'VARCHAR', "id.orig_h": 'VARCHAR', "id.orig_p": 'INT', "id.resp_h": 'VARCHAR', "id.resp_p": 'INT',
			proto: 'VARCHAR', service: 'VARCHAR', duration: 'VARCHAR', orig_bytes: 'VARCHAR', resp_bytes: 'VARCHAR', conn_state: 'VARCHAR',
			local_orig: 'VARCHAR', local_resp: 'VARCHAR', missed_bytes: 'VARCHAR', history: 'VARCHAR', orig_pkts: 'BIGINT',
			orig_ip_bytes: 'BIGINT', resp_pkts: 'BIGINT', resp_ip_bytes: 'BIGINT', tunnel_parents: 'VARCHAR'})` + present("proto", "conn_state", "history")},
		{simulator.ZeekJSON, 1, 1.5, zeek + `read_json('%s', format = 'newline_delimited', columns = {ts: 'DOUBLE', "id.orig_h": 'VARCHAR',
			"id.orig_p": 'INT', "id.resp_h": 'VARCHAR', "id.resp_p": 'INT', orig_pkts: 'BIGINT', orig_ip_bytes: 'BIGINT', resp_pkts: 'BIGINT',
			resp_ip_bytes: 'BIGINT', proto: 'VARCHAR', conn_state: 'VARCHAR', history: 'VARCHAR'})` + present("proto", "conn_state", "history")},
	}
}

func present(columns ...string) string {
	return " WHERE " + strings.Join(columns, " IS NOT NULL AND ") + " IS NOT NULL"
}

// readerBenchmarks times a million records of each format. They come from a tenth of the standard fleet, which has as
// many records to an edge as the whole has in ten million. On the whole, most of the time goes to the map and not to reading.
func readerBenchmarks() (all []benchmark) {
	for _, r := range readerCases() {
		all = append(all, benchmark{"read-" + string(r.format), r.compare})
	}
	return all
}

func (r reader) compare(b *bench) error {
	config := standard(million)
	log := string(r.format) + ".flows"
	config.Services /= 10
	config.Edges /= 10
	config.Connections = million / r.perConnection
	apart := *b // folders are named by the number of records, which another fleet may share
	apart.data = filepath.Join(b.data, "readers")
	d, err := apart.dataset(config)
	if err != nil {
		return err
	}
	if err := d.cache(log, func(w io.Writer) error { return d.fleet.Export(w, r.format, 1) }); err != nil {
		return err
	}
	d.truth = d.fleet.TruthAs(r.format)
	baseline, err := os.ReadFile(b.sql)
	if err != nil {
		return err
	}
	query := regexp.MustCompile(`read_csv\('flows\.log'[^)]*\)`).ReplaceAllLiteralString(string(baseline), "("+fmt.Sprintf(r.scan, log)+")")
	peer := job{name: "DuckDB", dir: d.dir, args: []string{b.duckdb, "-bail", "-csv", "-c", query}, check: r.asLoggedTwice(d).checkDuckDB}
	ours := b.mapJob(d, log)
	ours.name = fmt.Sprintf("svcmap, %d records", d.truth.Records)
	results, err := medians(b.runs, peer, ours)
	if err != nil {
		return err
	}
	b.atLeast("speed over DuckDB's, by wall time", results[0].Wall/results[1].Wall, r.speedup)
	b.atLeast("speed over DuckDB's, by CPU time", results[0].CPU/results[1].CPU, r.speedup)
	return nil
}

// asLoggedTwice returns the bytes that checkDuckDB must find twice over. Where a format has them once, the query doubles
// them, and where it has none, it counts each record as two.
func (r reader) asLoggedTwice(d *dataset) *dataset {
	logged := d.truth.Records
	if r.format.Counts() {
		logged = 0
		for _, e := range d.truth.Edges {
			logged += e.Bytes
		}
	}
	return &dataset{truth: &simulator.Truth{Edges: []simulator.Edge{{Bytes: logged}}}}
}
