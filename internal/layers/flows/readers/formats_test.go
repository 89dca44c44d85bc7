package readers_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/messages"
)

// spellings holds many ways to write the usual record.
func spellings(tb testing.TB) map[string]string {
	tb.Helper()
	with := func(separator string) string { return strings.ReplaceAll(header+line, " ", separator) }
	zip := func(text string) string { return string(gzipped(tb, []byte(text))) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(header + line)
	require.NoError(tb, err)
	const nativeHeader = "time,src,dst,src_port,dst_port,protocol,bytes,packets,observer\n"
	indented := strings.NewReplacer("{", "{\n  ", ",", ",\n  ", ":", ": ", "}", "\n}").Replace(object)
	return map[string]string{
		"header": header + line, "no header": line, "no final newline": record,
		"BOM and CRLF":        "\uFEFF" + strings.ReplaceAll(header+line, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(header+line, "\n", "\r"),
		"gzipped CSV with CR": zip(strings.ReplaceAll(with(","), "\n", "\r")),
		"UTF-16":              utf16,
		"title":               "Flows from srcaddr to dstaddr\n\n" + header + "\n  \n" + line,
		"runs of spaces":      with("   "), "tabs": with("\t"), "semicolons": with(";"), "empty CSV rows": with(",") + ",,,\n",
		"upper case":   strings.ToUpper(header) + line,
		"gzip members": zip(header+line[:20]) + zip(line[20:]),
		"S3 export":    "2026-01-01T10:06:39.000Z " + line,
		"Athena": `"interface_id","sourceaddress","destinationaddress","sourceport","destinationport","protocol","numpackets",` +
			`"numbytes","starttime","note"` + "\n" + `"` + eni + `","10.0.0.1","10.0.0.2","40000","443","6","3","1,200",` +
			`"2026-01-01 10:00:00.000 UTC","a, ""b"""`,
		"Insights fields": "@timestamp,interfaceId,srcAddr,dstAddr,srcPort,dstPort,protocol,packets,bytes\n" +
			"2026-01-01 10:00:00.000," + eni + ",10.0.0.1,10.0.0.2,40000,443,6,3,1200.0\n",
		"Insights messages": "@timestamp,@message\n2026-01-01 10:06:39.000," + line,
		"Insights JSON":     `[{"@timestamp": "2026-01-01 10:06:39.000", "@message": "` + record + `"}]`,
		"envelopes":         zip(zip(envelope("CONTROL_MESSAGE", "hello")) + zip(envelope("DATA_MESSAGE", record))),
		"filter-log-events": "{\n \"events\": [\n  {\n   \"message\": \"" + record + "\\n\",\n   \"extractedFields\": {\"a\": \"}\"}\n  }\n ],\n" +
			` "searchedLogStreams": [{"logStreamName": "a"}]` + "\n}\n",
		"Parquet": parquetOf(tb, usualRow()), "gzipped Parquet": zip(parquetOf(tb, usualRow())),
		"JSON line": object, "JSON array": "[\n" + object + "\n]", "indented JSON": indented,
		"JSON spelled otherwise": `{ "Time" : "2026-01-01T11:00:00.5+01:00", "src":"\u00310.0.0.1", "dst":"::ffff:10.0.0.2", "srcPort":"40000",` +
			`"dst_port":443,"protocol":"TCP","bytes":1.2e3,"packets":3,"observer":"` + eni + `","network":null,"x":{"src":[1]}}`,
		"native CSV": nativeHeader + "1767261600000000000, 10.0.0.1 ,10.0.0.2,40000,443,tcp,1200,3," + eni + "\n",
		"protobuf":   batch(tb, usualFlow()),
	}
}

func TestEverySpellingGivesTheSameRecord(t *testing.T) {
	shared := readers.NewDecoder(readers.Options{})
	for name, input := range spellings(t) {
		t.Run(name, func(t *testing.T) {
			want := result{Records: []flow.Record{usual()}}
			require.Equal(t, want, read(t, input))
			var got result
			require.NoError(t, shared.Decode("in", []byte(input), &got))
			require.Equal(t, want, got, "after other messages")
		})
	}
}

func TestAWSFields(t *testing.T) {
	a := ip("10.0.0.1")
	b := ip("10.0.0.2")
	gateway := ip("10.0.0.9")
	for name, test := range map[string]struct {
		fields, values string
		want           flow.Record
	}{
		"far end":      {"pkt-srcaddr pkt-dstaddr", "10.0.0.1 10.0.0.9", flow.Record{Dst: gateway, DstRelay: b}},
		"no far end":   {"pkt-srcaddr pkt-dstaddr", "- -", flow.Record{Dst: b}},
		"host":         {"instance-id flow-direction", "i-1 egress", flow.Record{Dst: b, Logger: flow.Host, SeenAt: flow.Src}},
		"no host":      {"instance-id flow-direction", "- ingress", flow.Record{Dst: b, SeenAt: flow.Dst}},
		"SYN":          {"protocol tcp-flags", "6 3", flow.Record{Dst: b, Protocol: 6, Opener: flow.Src}},
		"SYN-ACK":      {"protocol tcp-flags", "6 19", flow.Record{Dst: b, Protocol: 6, Opener: flow.Dst}},
		"FIN":          {"protocol tcp-flags", "6 1", flow.Record{Dst: b, Protocol: 6}},
		"flags on UDP": {"protocol tcp-flags", "17 2", flow.Record{Dst: b, Protocol: 17}},
		"rejected":     {"action packets ecs-task-id", "REJECT - x", flow.Record{Dst: b, Denied: true}},
		"labels": {
			"vpc-id pkt-src-aws-service pkt-dst-aws-service", "vpc-1 AMAZON S3",
			flow.Record{Dst: b, Labels: &flow.Labels{SrcNetwork: "vpc-1", DstNetwork: "vpc-1", DstName: "S3"}},
		},
		"transit": {"tgw-attachment-id tgw-src-vpc-id tgw-dst-vpc-id flow-direction", "att vpc-1 vpc-2 ingress", flow.Record{
			Dst: b, Logger: flow.Transit, SeenAt: flow.Src, Observer: flow.ObserverID([]byte("att")),
			Labels: &flow.Labels{SrcNetwork: "vpc-1", DstNetwork: "vpc-2"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			test.want.Src = a
			fields := test.fields + " dstaddr srcaddr"
			values := test.values + " 10.0.0.2 10.0.0.1\n"
			want := result{Records: []flow.Record{test.want}}
			require.Equal(t, want, read(t, fields+"\n"+values))
			require.Equal(t, want, read(t, values, readers.ParseFields("${"+strings.ReplaceAll(fields, " ", "} ${")+"}")...))
		})
	}
}

func TestDefaultTransitLayoutNeedsNoHeader(t *testing.T) {
	got := read(t, "6 TransitGateway 1 tgw-1 att 1 1 vpc-1 vpc-2 s s e e az az att2 2001:db8::1 2001:db8::2 40000 443 6 3 1200 "+
		"1767261600 1767261660 OK IPv6 0 0 0 0 2 us-east-1 egress - -\n"+line)
	want := usual()
	want.Src = ip("2001:db8::1")
	want.Dst = ip("2001:db8::2")
	want.Observer = flow.ObserverID([]byte("att"))
	want.Logger = flow.Transit
	want.SeenAt = flow.Dst
	want.Opener = flow.Src
	want.Labels = &flow.Labels{SrcNetwork: "vpc-1", DstNetwork: "vpc-2"}
	require.Equal(t, result{Records: []flow.Record{want, usual()}}, got)
}

func TestRecordsWithoutTraffic(t *testing.T) {
	const empty = "2 1 eni-1 - - - - - - - 1767261600 1767261660 - "
	want := []flow.Skip{
		{Reason: flow.NoData, Input: "in", Line: 1, Start: 1767261600}, {Reason: flow.Lost, Input: "in", Line: 2, Start: 1767261600},
	}
	require.Equal(t, result{Skips: want}, read(t, empty+"NODATA\n"+empty+"SKIPDATA\n"))
	require.Equal(t, result{Skips: want[:1]}, read(t, "- - 1767261600\n", "srcaddr", "dstaddr", "start"))
}

func TestEnvelopeTimeStandsInForStart(t *testing.T) {
	got := read(t, envelope("DATA_MESSAGE", "10.0.0.1 10.0.0.2"), "srcaddr", "dstaddr")
	require.Equal(t, []flow.Record{{Src: ip("10.0.0.1"), Dst: ip("10.0.0.2"), Start: 1767261999}}, got.Records)
}

func TestASendersReportOfLossIsNoTraffic(t *testing.T) {
	got := read(t, batch(t, &messages.Flow{Time: 1767261600, Lost: 3}))
	require.Empty(t, got.Records)
	require.Len(t, got.Skips, 1)
	require.Equal(t, flow.Lost, got.Skips[0].Reason)
	require.EqualValues(t, 1767261600, got.Skips[0].Start)
}

func TestOptionalNativeFields(t *testing.T) {
	want := result{Records: []flow.Record{{
		Src: ip("10.0.0.8"), SrcRelay: ip("10.0.0.1"), Dst: ip("10.0.0.9"), DstRelay: ip("10.0.0.2"),
		SeenAt: flow.Dst, Opener: flow.Src, Denied: true,
		Labels: &flow.Labels{SrcNetwork: "n", DstNetwork: "n", SrcName: `café "a"`, DstName: "b"},
	}}}
	require.Equal(t, want, read(t, `{"src":"10.0.0.1","dst":"10.0.0.2","far_src":"10.0.0.8","far_dst":"10.0.0.9","seen_at":"dst",`+
		`"opener":"src","denied":true,"network":"n","src_name":"café \"a\"","dst_name":"b"}`))
	require.Equal(t, want, read(t, "src,dst,far_src,far_dst,seen_at,opener,network,src_name,dst_name,denied\n"+
		`10.0.0.1,10.0.0.2,10.0.0.8,10.0.0.9,dst,src,n,"café ""a""",b,TRUE`))
	require.Equal(t, want, read(t, batch(t, &messages.Flow{
		Src: ip("10.0.0.1").AsSlice(), Dst: ip("10.0.0.2").AsSlice(), FarSrc: ip("10.0.0.8").AsSlice(), FarDst: ip("10.0.0.9").AsSlice(),
		SeenAt: messages.Flow_END_DST, Opener: messages.Flow_END_SRC, Denied: true, Network: "n", SrcName: `café "a"`, DstName: "b",
	})))
}

func TestFormatOption(t *testing.T) {
	require.Contains(t, readers.Formats(), "native-json")
	_, err := split(strings.NewReader(object), readers.Options{Format: "native-json"})
	require.NoError(t, err)
	_, err = split(strings.NewReader(line), readers.Options{Format: "native-json"})
	require.ErrorIs(t, err, readers.ErrUnknownFormat)
	require.ErrorContains(t, readers.Options{Format: "xml"}.Validate(), "want one of")
	require.ErrorContains(t, readers.Options{Fields: []string{"bytes"}}.Validate(), "srcaddr")
}
