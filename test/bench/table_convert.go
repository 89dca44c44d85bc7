package main

import (
	"bytes"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/test/harness"
)

// Each function here takes an AWS log of accepted TCP flows, with its header, to a format that the simulator does not write.

type awsRow struct {
	Interface string `parquet:"interface_id"`
	Src       string `parquet:"srcaddr"`
	Dst       string `parquet:"dstaddr"`
	SrcPort   int64  `parquet:"srcport"`
	DstPort   int64  `parquet:"dstport"`
	Protocol  int64  `parquet:"protocol"`
	Packets   int64  `parquet:"packets"`
	Bytes     int64  `parquet:"bytes"`
	Start     int64  `parquet:"start"`
}

func awsLines(log []byte) []string { return strings.Split(string(bytes.TrimSpace(log)), "\n")[1:] }

func awsRows(t testing.TB, log []byte) (rows []awsRow) {
	for _, line := range awsLines(log) {
		fields := strings.Fields(line)
		n := func(i int) int64 {
			value, err := strconv.ParseInt(fields[i], 10, 64)
			if err != nil {
				t.Fatalf("%v", err)
			}
			return value
		}
		rows = append(rows, awsRow{fields[2], fields[3], fields[4], n(5), n(6), n(7), n(8), n(9), n(10)})
	}
	return rows
}

func asCloudWatch(_ testing.TB, log []byte) (out []byte) {
	for lines := range slices.Chunk(awsLines(log), linesPerMessage) {
		out = append(out, `{"messageType":"DATA_MESSAGE","subscriptionFilters":["flows"],"logEvents":[`...)
		for i, line := range lines {
			out = fmt.Appendf(out, `{"id":"%056d","timestamp":1767261999000,"message":"%s"},`, i, line)
		}
		out = append(out[:len(out)-1], "]}"...)
	}
	return out
}

func asParquet(t testing.TB, log []byte) []byte {
	return harness.Bytes(t, func(w io.Writer) error {
		return parquet.Write(w, awsRows(t, log), parquet.Compression(&parquet.Gzip), parquet.MaxRowsPerRowGroup(100_000))
	})
}

func asCSV(t testing.TB, log []byte) []byte {
	out := []byte("time,src,dst,src_port,dst_port,protocol,bytes,packets,observer\n")
	for _, r := range awsRows(t, log) {
		out = fmt.Appendf(out, "%d,%s,%s,%d,%d,%d,%d,%d,%s\n", r.Start, r.Src, r.Dst, r.SrcPort, r.DstPort, r.Protocol, r.Bytes, r.Packets, r.Interface)
	}
	return out
}

func asProtobuf(t testing.TB, log []byte) []byte {
	var batch messages.FlowBatch
	for _, r := range awsRows(t, log) {
		batch.Flows = append(batch.Flows, &messages.Flow{
			Time: uint64(r.Start), Src: netip.MustParseAddr(r.Src).AsSlice(), Dst: netip.MustParseAddr(r.Dst).AsSlice(), Observer: r.Interface,
			SrcPort: uint32(r.SrcPort), DstPort: uint32(r.DstPort), Protocol: uint32(r.Protocol), Bytes: uint64(r.Bytes), Packets: uint64(r.Packets),
		})
	}
	out, err := proto.Marshal(&batch)
	require.NoError(t, err)
	return out
}
