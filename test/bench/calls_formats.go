package main

import (
	"fmt"
	"io"
	"strings"
)

const (
	rfcMillis = "2006-01-02T15:04:05.000Z"
	userAgent = "Mozilla/5.0 (X11; Linux x86_64) okhttp/4.12.0"
	// As in the baseline for flows, sums are made for each window first. These give them from the columns failed, ms and t.
	callSums = "epoch(t)::BIGINT // 300 AS win, floor(8 * log2(ms))::INT AS bucket, count(*) AS calls, count(*) FILTER (failed) AS errors"
	flowSums = "epoch(t)::BIGINT // 300 AS win, port, sum(packets) AS calls, sum(bytes) AS errors"
)

// edgesOf adds up the sums of rows that have a source and a target. It does less than svcmap, which takes quantiles of the buckets.
func edgesOf(sums, rows string) string {
	return "SET preserve_insertion_order = false; CREATE TABLE edges AS SELECT source, target, " + sums + " FROM (" + rows + ") GROUP BY ALL; " +
		"SELECT source, target, sum(calls), sum(errors) FROM edges GROUP BY ALL"
}

// named joins rows that have a client's and an upstream's address with the inventory.
func named(sums, rows string) string {
	return edgesOf(sums, "SELECT a.service AS source, b.service AS target, * FROM ("+rows+") JOIN 'inventory.csv' a ON a.address = client "+
		"JOIN 'inventory.csv' b ON b.address = upstream")
}

// spaced reads a log of so many fields as the columns c0, c1 and so on.
func spaced(fields int) string {
	columns := make([]string, fields)
	for i := range columns {
		columns[i] = fmt.Sprintf("c%d: 'VARCHAR'", i)
	}
	return ` FROM read_csv('calls', delim = ' ', quote = '"', header = false, auto_detect = false, columns = {` + strings.Join(columns, ", ") + "})"
}

func jsonLines(columns string) string {
	return " FROM read_json('calls', format = 'newline_delimited', columns = {" + columns + "})"
}

func logFormats() []callFormat {
	return []callFormat{
		{"alb", million, func(w io.Writer, c loggedCall) {
			fmt.Fprintf(w, `http %s app/shop/50dc6c495c0c9188 %s:%d %s:8080 0.000 %.3f 0.000 %d %[6]d 234 3660 "GET http://shop.example:80/items/%d HTTP/1.1" `+
				`%q - - arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/s%d/73e2d6bc24d8a067 "Root=1-69564520-%024[7]x" "-" "-" 0 %[1]s `+
				`"forward" "-" "-" "%[4]s:8080" "%[6]d" "-" "-"`+"\n",
				c.at.Format("2006-01-02T15:04:05.000000Z"), c.client, 32768+c.number%28000, c.upstream, float64(c.millis)/1000, c.status, c.number, userAgent, c.callee)
		}, named(callSums, `SELECT split_part(c3, ':', 1) AS client, split_part(c4, ':', 1) AS upstream, c9::INT >= 500 AS failed,
			c6::DOUBLE AS ms, c1::TIMESTAMP AS t`+spaced(29))},
		{"envoy", million, func(w io.Writer, c loggedCall) {
			fmt.Fprintf(w, `[%s] "GET /items/%d HTTP/1.1" %d - 0 3660 %d %[4]d %q %q "cc21d9b0-cf5c-432b-8c7e-%012[2]x" "shop.example" "%[7]s:8080"`+"\n",
				c.at.Format(rfcMillis), c.number, c.status, c.millis, c.client, userAgent, c.upstream)
		}, named(callSums, `SELECT c8 AS client, split_part(c12, ':', 1) AS upstream, c2::INT >= 500 AS failed, c6::DOUBLE AS ms,
			c0[2:24]::TIMESTAMP AS t`+spaced(13))},
		{"envoy-json", million, func(w io.Writer, c loggedCall) {
			fmt.Fprintf(w, `{"start_time":%q,"method":"GET","path":"/items/%d","protocol":"HTTP/1.1","response_code":%d,"response_flags":"-",`+
				`"bytes_received":0,"bytes_sent":3660,"duration":%d,"user_agent":%q,"request_id":"cc21d9b0-cf5c-432b-8c7e-%012[2]x",`+
				`"authority":"shop.example","upstream_host":"%[6]s:8080","downstream_remote_address":"%s:40000"}`+"\n",
				c.at.Format(rfcMillis), c.number, c.status, c.millis, userAgent, c.upstream, c.client)
		}, named(callSums, `SELECT split_part(downstream_remote_address, ':', 1) AS client, split_part(upstream_host, ':', 1) AS upstream,
			response_code >= 500 OR response_flags != '-' AS failed, duration AS ms, start_time AS t`+jsonLines(`start_time: 'TIMESTAMP',
			response_code: 'INT', response_flags: 'VARCHAR', duration: 'INT', upstream_host: 'VARCHAR', downstream_remote_address: 'VARCHAR'`))},
		{"nginx", million, func(w io.Writer, c loggedCall) {
			fmt.Fprintf(w, `%s - - [%s] "GET /items/%d HTTP/1.1" %d 3660 "-" %q 234 %.3f [shop-s%d-80] [] %s:8080 3660 %.3[6]f %[4]d %032[3]x`+"\n",
				c.client, c.at.Format("02/Jan/2006:15:04:05 -0700"), c.number, c.status, userAgent, float64(c.millis)/1000, c.callee, c.upstream)
		}, named(callSums, `SELECT c0 AS client, split_part(c14, ':', 1) AS upstream, c17::INT >= 500 AS failed, c16::DOUBLE AS ms,
			strptime(c3, '[%d/%b/%Y:%H:%M:%S') AS t`+spaced(19))},
		{"haproxy", million, func(w io.Writer, c loggedCall) {
			fmt.Fprintf(w, `%s:%d [%s] all s%d/one 0/0/0/%d/%[5]d %d 3660 - - ---- 9/9/1/1/0 0/0 "GET /items/%d HTTP/1.1"`+"\n",
				c.client, 32768+c.number%28000, c.at.Format("02/Jan/2006:15:04:05.000"), c.callee, c.millis, c.status, c.number)
		}, edgesOf(callSums, `SELECT service AS source, * FROM (SELECT split_part(c0, ':', 1) AS client, split_part(c3, '/', 1) AS target,
			c5::INT >= 500 OR c9 != '----' AS failed, split_part(c4, '/', 5)::DOUBLE AS ms, strptime(c1, '[%d/%b/%Y:%H:%M:%S.%g]') AS t`+
			spaced(13)+`) JOIN 'inventory.csv' a ON a.address = client`)},
	}
}

// paired joins each server's span with its parent, and sums by endpoint too.
func paired(spans string) string {
	return edgesOf("name, "+callSums, "WITH s AS MATERIALIZED ("+spans+") SELECT service AS target, * FROM s "+
		"JOIN (SELECT trace, id AS parent, service AS source FROM s) USING (trace, parent) WHERE source != service")
}

func indexFormats() []callFormat {
	const calls = million / 4
	return []callFormat{
		{"ecs", million, func(w io.Writer, c loggedCall) {
			fmt.Fprintf(w, `{"_index":"flows","_id":"%x","_source":{"@timestamp":%q,"source":{"ip":%q,"port":%d},"destination":{"ip":%q,"port":8080},`+
				`"network":{"transport":"tcp","iana_number":"6","bytes":%d,"packets":1},"event":{"action":"accept","dataset":"flows"}}}`+"\n",
				c.number, c.at.Format(rfcMillis), c.client, 32768+c.number%28000, c.upstream, 100+c.millis)
		}, named(flowSums, `SELECT d.source.ip AS client, d.destination.ip AS upstream, least(d.source.port, d.destination.port) AS port,
			d.network.bytes, d.network.packets, d."@timestamp" AS t FROM (SELECT _source AS d`+jsonLines(`_source: 'STRUCT("@timestamp" TIMESTAMP,
			source STRUCT(ip VARCHAR, port INT), destination STRUCT(ip VARCHAR, port INT), network STRUCT(bytes BIGINT, packets BIGINT),
			event STRUCT(action VARCHAR))'`)+`) WHERE d.event.action = 'accept'`)},
		{"aws-json", million, func(w io.Writer, c loggedCall) {
			fmt.Fprintf(w, `{"version":2,"account_id":"123456789012","interface_id":"eni-%s","srcaddr":%[1]q,"dstaddr":%q,"srcport":%d,"dstport":8080,`+
				`"protocol":6,"packets":1,"bytes":%d,"start":%d,"end":%[5]d,"action":"ACCEPT","log_status":"OK"}`+"\n",
				c.client, c.upstream, 32768+c.number%28000, 100+c.millis, c.at.Unix())
		}, named(flowSums, `SELECT srcaddr AS client, dstaddr AS upstream, least(srcport, dstport) AS port, bytes, packets, to_timestamp(start) AS t`+
			jsonLines(`srcaddr: 'VARCHAR', dstaddr: 'VARCHAR', srcport: 'INT', dstport: 'INT', bytes: 'BIGINT', packets: 'BIGINT', start: 'BIGINT',
			action: 'VARCHAR'`)+` WHERE action = 'ACCEPT'`)},
		{"data-prepper", calls, func(w io.Writer, c loggedCall) {
			for side, service := range []int{c.caller, c.callee} {
				fmt.Fprintf(w, `{"traceId":"%032x","spanId":"%016x","parentSpanId":%q,"name":"GET /items","kind":"SPAN_KIND_%s","startTime":%q,`+
					`"durationInNanos":%d000000,"serviceName":"s%d","status.code":%d,"span.attributes.http@method":"GET",`+
					`"span.attributes.http@status_code":%d,"resource.attributes.service@name":"s%[7]d"}`+"\n",
					c.number, side+1, []string{"", "0000000000000001"}[side], []string{"CLIENT", "SERVER"}[side], c.at.Format(rfcMillis),
					c.millis, service, c.status/500*2, c.status)
			}
		}, paired(`SELECT traceId AS trace, spanId AS id, parentSpanId AS parent, serviceName AS service, name, "status.code" = 2 AS failed,
			durationInNanos AS ms, startTime AS t` + jsonLines(`traceId: 'VARCHAR', spanId: 'VARCHAR', parentSpanId: 'VARCHAR', serviceName: 'VARCHAR', name: 'VARCHAR',
			"status.code": 'INT', durationInNanos: 'BIGINT', startTime: 'TIMESTAMP'`))},
		{"x-ray", calls, func(w io.Writer, c loggedCall) {
			start := float64(c.at.UnixMilli()) / 1000
			times := fmt.Sprintf(`"start_time":%.3f,"end_time":%.3f,"fault":%t,"http":{"request":{"method":"GET"},"response":{"status":%d}}`,
				start, start+float64(c.millis)/1000, c.status >= 500, c.status)
			fmt.Fprintf(w, `{"id":"0000000000000001","name":"s%d","trace_id":"1-69564520-%024x",%s,`+
				`"subsegments":[{"id":"0000000000000002","name":"s%d","namespace":"remote",%[3]s}]}`+"\n"+
				`{"id":"0000000000000003","name":"s%[4]d","trace_id":"1-69564520-%024[2]x","parent_id":"0000000000000002",%[3]s}`+"\n",
				c.caller, c.number, times, c.callee)
		}, paired(`SELECT trace_id AS trace, unnest(list_append(list_transform(subsegments, lambda x: x.id), id)) AS id, parent_id AS parent,
			name AS service, name, fault AS failed, end_time - start_time AS ms, to_timestamp(start_time) AS t` + jsonLines(`id: 'VARCHAR', name: 'VARCHAR',
			trace_id: 'VARCHAR', parent_id: 'VARCHAR', start_time: 'DOUBLE', end_time: 'DOUBLE', fault: 'BOOLEAN', subsegments: 'STRUCT(id VARCHAR)[]'`))},
		{"zipkin-v1", calls, func(w io.Writer, c loggedCall) {
			for side, service := range []int{c.caller, c.callee} {
				marks := [][2]string{{"cs", "cr"}, {"sr", "ss"}}[side]
				endpoint := fmt.Sprintf(`"endpoint":{"serviceName":"s%d"}`, service)
				fmt.Fprintf(w, `{"traceId":"%032x","id":"%016x",%s"name":"get","timestamp":%d,"duration":%d,"annotations":[`+
					`{"timestamp":%[4]d,"value":%[6]q,%s},{"timestamp":%d,"value":%q,%[7]s}],`+
					`"binaryAnnotations":[{"key":"http.status_code","value":"%[10]d",%[7]s}]}`+"\n",
					c.number, side+1, []string{"", `"parentId":"0000000000000001",`}[side], c.at.UnixMicro(), c.millis*1000,
					marks[0], endpoint, c.at.UnixMicro()+int64(c.millis)*1000, marks[1], c.status)
			}
		}, paired(`SELECT traceId AS trace, id, parentId AS parent, annotations[1].endpoint.serviceName AS service,
			binaryAnnotations[1].value >= '500' AS failed, name, duration AS ms, make_timestamp("timestamp") AS t` + jsonLines(`traceId: 'VARCHAR', id: 'VARCHAR', name: 'VARCHAR',
			parentId: 'VARCHAR', "timestamp": 'BIGINT', duration: 'BIGINT', annotations: 'STRUCT(value VARCHAR, endpoint STRUCT(serviceName VARCHAR))[]',
			binaryAnnotations: 'STRUCT(key VARCHAR, value VARCHAR)[]'`))},
	}
}
