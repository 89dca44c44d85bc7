package readers_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/messages"
)

func gzipped(tb testing.TB, data []byte) []byte {
	tb.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(data)
	require.NoError(tb, err)
	require.NoError(tb, writer.Close())
	return packed.Bytes()
}

const (
	header = "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status\n"
	eni    = "eni-0123456789abcdef0"
	record = "2 123456789010 " + eni + " 10.0.0.1 10.0.0.2 40000 443 6 3 1200 1767261600 1767261660 ACCEPT OK"
	line   = record + "\n"
	object = `{"time":1767261600,"src":"10.0.0.1","dst":"10.0.0.2","src_port":40000,"dst_port":443,"protocol":6,` +
		`"bytes":1200,"packets":3,"observer":"` + eni + `"}`
)

var ip = netip.MustParseAddr

// usual is what line and object say.
func usual() flow.Record {
	return flow.Record{
		Src: ip("10.0.0.1"), Dst: ip("10.0.0.2"), SrcPort: 40000, DstPort: 443, Protocol: 6,
		Packets: 3, Bytes: 1200, Start: 1767261600, Observer: flow.ObserverID([]byte(eni)),
	}
}

type result struct {
	Records []flow.Record
	Skips   []flow.Skip
}

// Accept leaves out Primary and Timely, which describe the log and so differ between spellings of one record.
func (r *result) Accept(records []flow.Record) {
	for _, record := range records {
		record.Primary = false
		record.Timely = false
		r.Records = append(r.Records, record)
	}
}

func (r *result) Skip(skip flow.Skip) { r.Skips = append(r.Skips, skip) }

// split decodes only after Split has returned, as a slow worker would.
func split(r io.Reader, opts readers.Options) (got result, err error) {
	var chunks []flow.Chunk
	err = readers.Split("in", r, opts, func(chunk flow.Chunk) error {
		chunks = append(chunks, chunk)
		return nil
	})
	for _, chunk := range chunks {
		err = errors.Join(err, chunk.Decode(&got))
	}
	return got, err
}

// read requires that a file, a pipe and a message give the same.
func read(t require.TestingT, input string, fields ...string) result {
	opts := readers.Options{Fields: fields}
	got, err := split(strings.NewReader(input), opts)
	require.NoError(t, err)
	piped, err := split(iotest.HalfReader(strings.NewReader(input)), opts)
	require.NoError(t, err)
	require.True(t, reflect.DeepEqual(got, piped), "a pipe reads differently")
	var message result
	require.NoError(t, readers.NewDecoder(opts).Decode("in", []byte(input), &message))
	require.Equal(t, got, message)
	return got
}

func envelope(kind string, messages ...string) string {
	var events []string
	for _, message := range messages {
		events = append(events, fmt.Sprintf(`{"id":"1","timestamp":1767261999000,"message":%q}`, message))
	}
	return fmt.Sprintf(`{"messageType":%q,"subscriptionFilters":["f"],"logEvents":[%s]}`, kind, strings.Join(events, ","))
}

func usualFlow() *messages.Flow {
	return &messages.Flow{
		Time: 1767261600000, Src: ip("10.0.0.1").AsSlice(), Dst: ip("::ffff:10.0.0.2").AsSlice(), SrcPort: 40000, DstPort: 443,
		Protocol: 6, Bytes: 1200, Packets: 3, Observer: eni,
	}
}

func batch(tb testing.TB, flows ...*messages.Flow) string {
	tb.Helper()
	data, err := proto.Marshal(&messages.FlowBatch{Flows: flows})
	require.NoError(tb, err)
	return string(data)
}

type parquetRow struct {
	Tags      []string `parquet:"tags,list"`
	Interface string   `parquet:"interface_id,dict"`
	Src       string   `parquet:"srcaddr,optional,snappy"`
	Dst       string   `parquet:"dstaddr,optional,gzip"`
	SrcPort   int32    `parquet:"srcport"`
	DstPort   float64  `parquet:"dstport"`
	Protocol  string   `parquet:"protocol"`
	Packets   int64    `parquet:"packets"`
	Bytes     int64    `parquet:"bytes"`
	Start     int64    `parquet:"start"`
	Status    string   `parquet:"log_status"`
}

func usualRow() parquetRow {
	return parquetRow{[]string{"a", "b"}, eni, "10.0.0.1", "10.0.0.2", 40000, 443, "6", 3, 1200, 1767261600, "OK"}
}

func parquetOf[Row any](tb testing.TB, rows ...Row) string {
	tb.Helper()
	var file bytes.Buffer
	require.NoError(tb, parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(1000), parquet.PageBufferSize(4096)))
	return file.String()
}
