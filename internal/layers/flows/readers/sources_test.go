package readers_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

// One call, from 10.0.0.1:40000 to 10.0.0.2:443, as each source logs it.
const (
	hubbleFlow = `{"flow":{"time":"2026-01-01T10:00:00.123456789Z","verdict":"FORWARDED","IP":{"source":"10.0.0.1","destination":"10.0.0.2"},` +
		`"l4":{"TCP":{"source_port":40000,"destination_port":443,"flags":{"ACK":true}}},"source":{},"destination":{},"is_reply":false},"node_name":"n"}`
	gcpEntry = `{"jsonPayload":{"connection":{"src_ip":"10.0.0.1","src_port":40000,"dest_ip":"10.0.0.2","dest_port":443,"protocol":6},` +
		`"bytes_sent":"1200","packets_sent":"3","reporter":"SRC","start_time":"2026-01-01T10:00:00.5Z"},"timestamp":"2026-01-01T10:07:00Z"}`
	vnetTuple     = "1767261600250,10.0.0.1,10.0.0.2,40000,443,6,O,E,NX,1,200,2,1000"
	nsgTuple      = "1767261600,10.0.0.1,10.0.0.2,40000,443,T,O,A,E,1,200,2,1000"
	netObservFlow = `{"TimeFlowStartMs":1767261600123,"TimeReceived":1767261999,"SrcAddr":"10.0.0.1","DstAddr":"10.0.0.2","SrcPort":40000,` +
		`"DstPort":443,"Proto":6,"Bytes":1200,"Packets":3,"FlowDirection":1,"Flags":16}`
	goflow2Flow = `{"type":"IPFIX","time_flow_start_ns":1767261600999999999,"sampling_rate":0,"sampler_address":"192.0.2.1","bytes":1200,` +
		`"packets":3,"src_addr":"10.0.0.1","dst_addr":"10.0.0.2","proto":"TCP","src_port":40000,"dst_port":443,"tcp_flags":27,"as_path":[]}`
	zeekHeader = "#separator \\x09\n#path\tconn\n#fields\tts\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\tconn_state\thistory\t" +
		"orig_pkts\torig_ip_bytes\tresp_pkts\tresp_ip_bytes\ttunnel_parents\n#types\ttime\taddr\n"
	zeekLine   = "1767261600.123456\t10.0.0.1\t40000\t10.0.0.2\t443\ttcp\tSF\tShADadFf\t1\t200\t2\t1000\t(empty)\n"
	zeekObject = `{"ts":1767261600.5,"id.orig_h":"10.0.0.1","id.orig_p":40000,"id.resp_h":"10.0.0.2","id.resp_p":443,"proto":"tcp",` +
		`"conn_state":"SF","history":"ShADadFf","orig_pkts":1,"orig_ip_bytes":200,"resp_pkts":2,"resp_ip_bytes":1000}`
	ecsFlow = `{"event":{"start":"2026-01-01T10:00:00Z"},"source":{"ip":"10.0.0.1","port":40000},"destination":{"ip":"10.0.0.2","port":443},` +
		`"network":{"transport":"tcp","bytes":1200,"packets":3}}`
	awsObject = `{"srcaddr":"10.0.0.1","dstaddr":"10.0.0.2","srcport":40000,"dstport":443,"protocol":6,"packets":3,"bytes":1200,` +
		`"start":1767261600,"action":"ACCEPT"}`
)

func azureLog(tuples ...string) string {
	return `{"records":[{"rule":"a \"[\" b","flows":[{"flowTuples":["` + strings.Join(tuples, `","`) + `"],"mac":"0A"}]}]}`
}

func lokiAnswer(labels string, lines ...string) string {
	var values []string
	for _, line := range lines {
		values = append(values, fmt.Sprintf(`["1",%q]`, line))
	}
	return `{"status":"success","data":{"resultType":"streams","result":[{"stream":` + labels + `,"values":[` + strings.Join(values, ",") + `]}]}}`
}

// edit replaces pairs of texts, each of which must be there.
func edit(text string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			panic("no " + pairs[i] + " in " + text)
		}
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return text
}

func indent(text string) string {
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(text), "", "  "); err != nil {
		panic(err)
	}
	return indented.String()
}

type source struct {
	format, input string
	// isObject is set if the input is one record as a JSON object.
	isObject bool
}

func sources() map[string]source {
	return map[string]source{
		"Hubble": {"hubble", hubbleFlow, true}, "Hubble unwrapped": {"hubble", edit(hubbleFlow, `{"flow":`, "", `,"node_name":"n"}`, ""), true},
		"GCP": {"gcp-vpc", gcpEntry, true}, "GCP API": {"gcp-vpc", `{"entries":[` + gcpEntry + `],"nextPageToken":"x"}`, false},
		"VNet": {"azure", azureLog(vnetTuple), false}, "NSG": {"azure", indent(azureLog(nsgTuple)), false}, "tuples": {"azure", vnetTuple + "\n", false},
		"NetObserv": {"netobserv", netObservFlow, true}, "goflow2": {"goflow2", goflow2Flow, true},
		"goflow2 v1": {"goflow2", `{"Type":"NETFLOW_V9","TimeReceived":1767261600,"TimeFlowStart":0,"SamplerAddress":"wAACAQ==","SamplingRate":3,` +
			`"Bytes":400,"Packets":1,"SrcAddr":"10.0.0.1","DstAddr":"10.0.0.2","Proto":6,"SrcPort":40000,"DstPort":443}`, true},
		"Loki": {"netobserv", lokiAnswer(`{"FlowDirection":"1"}`, edit(netObservFlow, `"FlowDirection":1,`, "")), false},
		"Zeek": {"zeek", zeekHeader + zeekLine + "#close\t2026\n", false}, "Zeek JSON": {"zeek-json", zeekObject, true},
		"ECS": {"ecs", ecsFlow, true}, "AWS's fields": {"aws-json", awsObject, true}, "a hit": {"ecs", `{"_id":"1","_source":` + ecsFlow + `}`, true},
		"an answer":          {"zeek-json", `{"took":1,"hits":{"hits":[{"_source":` + zeekObject + `}]}}`, true},
		"Zeek with commas":   {"zeek", strings.ReplaceAll(edit(zeekHeader, `\x09`, ",")+zeekLine, "\t", ","), false},
		"Zeek through cut":   {"zeek", strings.Split(zeekHeader, "\n")[2][len("#fields\t"):] + "\n" + zeekLine, false},
		"Zeek tagged":        {"zeek-json", `{"conn":` + zeekObject + "}", true},
		"Zeek with ISO time": {"zeek-json", edit(zeekObject, "1767261600.5", `"2026-01-01T10:00:00.500000Z"`), true},
	}
}

// only reads an input that must hold one record.
func only(t *testing.T, input string) flow.Record {
	t.Helper()
	got := read(t, input)
	require.Empty(t, got.Skips)
	require.Len(t, got.Records, 1)
	return got.Records[0]
}

func TestEverySourceGivesTheCall(t *testing.T) {
	shared := readers.NewDecoder(readers.Options{})
	for name, s := range sources() {
		t.Run(name, func(t *testing.T) {
			got := only(t, s.input)
			want := usual()
			want.Observer = got.Observer
			want.Opener = got.Opener
			want.SeenAt = got.SeenAt
			want.Logger = got.Logger
			want.Report = got.Report
			want.Thinned = name == "goflow2 v1"
			if s.format == "gcp-vpc" {
				want.Doubts = flow.SampledRecords
			}
			if s.format == "hubble" {
				want.Bytes = 0
				want.Packets = 0
			}
			require.Equal(t, want, got)
			forced, err := split(strings.NewReader(s.input), readers.Options{Format: s.format})
			require.NoError(t, err)
			require.Equal(t, []flow.Record{got}, forced.Records)

			layouts := []string{s.input, "\uFEFF" + strings.ReplaceAll(s.input, "\n", "\r\n"), string(gzipped(t, []byte(s.input)))}
			if s.isObject {
				layouts = append(layouts, indent(s.input), "["+s.input+"]", indent("["+s.input+"]"), "\n"+s.input+"\n\n")
			}
			for _, input := range layouts {
				require.Equal(t, got, only(t, input), input)
				var message result
				require.NoError(t, shared.Decode("in", []byte(input), &message))
				require.Equal(t, result{Records: []flow.Record{got}}, message, "after other messages")
			}
		})
	}
}

func TestNoSourceTakesAnothersMessage(t *testing.T) {
	lines := []string{object, line, hubbleFlow, gcpEntry, vnetTuple, netObservFlow, goflow2Flow, zeekObject, azureLog(nsgTuple), ecsFlow, awsObject}
	for _, before := range lines {
		for _, message := range lines {
			var want, got result
			require.NoError(t, readers.NewDecoder(readers.Options{}).Decode("in", []byte(message), &want))
			decoder := readers.NewDecoder(readers.Options{})
			require.NoError(t, decoder.Decode("in", []byte(before), &result{}))
			require.NoError(t, decoder.Decode("in", []byte(message), &got))
			require.Equal(t, want, got, "%s after %s", message, before)
		}
	}
}

func TestAnUnknownMessageStaysUnknownAfterAKnownOne(t *testing.T) {
	for _, before := range []string{hubbleFlow, gcpEntry, netObservFlow, zeekObject} {
		for _, message := range []string{`{"Duplicate":true}`, `{"srcaddr":"10.0.0.1","dstaddr":"10.0.0.2"}`, `{"id.orig_h":"10.0.0.1"}`, "{}"} {
			decoder := readers.NewDecoder(readers.Options{})
			require.NoError(t, decoder.Decode("in", []byte(before), &result{}))
			require.ErrorIs(t, decoder.Decode("in", []byte(message), &result{}), readers.ErrUnknownFormat, message)
		}
	}
}

func TestACutSourceNeverGivesAWrongRecord(t *testing.T) {
	for name, s := range sources() {
		want := only(t, s.input)
		for size := range len(s.input) {
			got, _ := split(strings.NewReader(s.input[:size]), readers.Options{Growing: true})
			for _, record := range got.Records {
				require.Equal(t, want, record, "%s cut at %d", name, size)
			}
		}
	}
}

func TestLargeDocumentsAreCutBetweenRecords(t *testing.T) {
	const count = 9000
	repeat := func(text, separator string) string { return strings.Repeat(text+separator, count-1) + text }
	for name, input := range map[string]string{
		"one Azure record": azureLog(repeat(vnetTuple, `","`)), "Azure logs": repeat(azureLog(nsgTuple), ""),
		"indented Azure": indent(azureLog(repeat(vnetTuple, `","`))), "GCP array": indent("[" + repeat(gcpEntry, ",") + "]"),
		"joined Zeek logs": zeekHeader + strings.Repeat(zeekLine, count/3) + edit(zeekHeader, "#fields", "#fields\tuid") + strings.Repeat("C\t"+zeekLine, count/3*2),
	} {
		t.Run(name, func(t *testing.T) {
			got := read(t, input)
			chunks := 0
			require.Empty(t, got.Skips)
			require.Len(t, got.Records, count)
			require.Equal(t, got.Records[0], got.Records[count-1])
			require.NoError(t, readers.Split("in", strings.NewReader(input), readers.Options{}, func(flow.Chunk) error {
				chunks++
				return nil
			}))
			require.Greater(t, chunks, 1)
		})
	}
}

func TestABadRecordOfASourceLosesNothingElse(t *testing.T) {
	for _, test := range []struct{ input, detail string }{
		{edit(hubbleFlow, "443", "65536") + "\n" + hubbleFlow, `l4.TCP.destination_port is "65536"`},
		{edit(hubbleFlow, "10.0.0.2", "10.0.0") + "\n" + hubbleFlow, `IP.destination is "10.0.0"`},
		{hubbleFlow[:90] + "\n" + hubbleFlow, "not one JSON object"},
		{"[" + edit(gcpEntry, `"SRC"`, `"BOTH"`) + "," + gcpEntry + "]", `reporter is "BOTH"`},
		{azureLog(edit(vnetTuple, ",NX", ""), vnetTuple), "12 fields"},
		{azureLog(edit(nsgTuple, ",O,", ",X,"), nsgTuple), `direction is "X"`},
		{edit(goflow2Flow, `"sampling_rate":0`, `"sampling_rate":4000000000`, "1200", "1200000") + "\n" + goflow2Flow, "bytes is"},
		{lokiAnswer("{}", "hello", netObservFlow), "not one JSON object"},
		{zeekHeader + edit(zeekLine, "200", "x") + zeekLine, `orig_ip_bytes is "x"`},
	} {
		got := read(t, test.input)
		require.Len(t, got.Records, 1, test.detail)
		require.Len(t, got.Skips, 1, test.detail)
		require.Contains(t, got.Skips[0].Detail, test.detail)
	}
	for _, input := range []string{azureLog(vnetTuple), lokiAnswer("{}", netObservFlow), "[" + gcpEntry + "]"} {
		_, err := split(strings.NewReader(input[:len(input)-1]), readers.Options{})
		require.ErrorIs(t, err, readers.ErrTruncated, input)
	}
}

func FuzzSources(f *testing.F) {
	for _, s := range sources() {
		f.Add(s.input + "\n")
	}
	for _, test := range ruleCases() {
		f.Add(test.input + "\n")
	}
	f.Fuzz(checkAnyInput)
}
