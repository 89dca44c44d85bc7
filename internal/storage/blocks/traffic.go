package blocks

import (
	"io"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// flowRow and callRow are the schemas of the traffic tables, which docs/storage.md describes.
type flowRow struct {
	Start         time.Time `parquet:"start,timestamp(millisecond),delta"`
	Caller        string    `parquet:"caller,dict"`
	Callee        string    `parquet:"callee,dict"`
	CallerZone    string    `parquet:"caller_zone,dict"`
	CalleeZone    string    `parquet:"callee_zone,dict"`
	Port          int32     `parquet:"port,dict"`
	Via           []string  `parquet:"via,list"`
	Role          string    `parquet:"role,dict"`
	Evidence      string    `parquet:"evidence,dict"`
	Confidence    float64   `parquet:"confidence,dict"`
	Vantage       int32     `parquet:"vantage,dict"`
	CallerBytes   uint64    `parquet:"caller_bytes"`
	CallerPackets uint64    `parquet:"caller_packets"`
	CalleeBytes   uint64    `parquet:"callee_bytes"`
	CalleePackets uint64    `parquet:"callee_packets"`
}

type callRow struct {
	Start       time.Time `parquet:"start,timestamp(millisecond),delta"`
	Caller      string    `parquet:"caller,dict"`
	Callee      string    `parquet:"callee,dict"`
	Protocol    string    `parquet:"protocol,dict"`
	Reporter    string    `parquet:"reporter,dict"`
	Side        string    `parquet:"side,dict"`
	Async       bool      `parquet:"async"`
	Requests    uint64    `parquet:"requests"`
	Errors      uint64    `parquet:"errors"`
	Connections uint64    `parquet:"connections"`
}

func writeTraffic(to io.Writer, layer calls.Layer, p topology.Period, blocks []entryRow) error {
	if layer == calls.Network {
		return writeRows(to, layer, p, blocks, appendFlowRows)
	}
	return writeRows(to, layer, p, blocks, appendCallRows)
}

func writeRows[Row any](to io.Writer, layer calls.Layer, p topology.Period, blocks []entryRow, add func([]Row, rollup.Sheet) ([]Row, error)) error {
	writer := parquet.NewGenericWriter[Row](to, parquet.Compression(&parquet.Zstd))
	var rows []Row
	for _, block := range blocks {
		sheets, err := rollup.SheetsIn(layer, block.Value, p.Range())
		if err != nil {
			return err
		}
		for _, sheet := range sheets {
			if rows, err = add(rows, sheet); err != nil {
				return err
			}
		}
		if _, err := writer.Write(rows); err != nil {
			return err
		}
		rows = rows[:0]
	}
	return writer.Close()
}

func appendFlowRows(rows []flowRow, sheet rollup.Sheet) ([]flowRow, error) {
	out := &messages.SheetOut{}
	err := out.UnmarshalVTUnsafe(sheet.Encoded)
	roles := [...]string{topology.Direct: "direct", topology.Hop: "hop", topology.Passing: "passing", topology.Joined: "joined", topology.Denied: "denied"}
	for flow := range topology.Flows(out.Links, topology.Out) {
		callerZone, _ := flow.Caller.Place()
		calleeZone, _ := flow.Callee.Place()
		caller := flow.Ends[topology.AtCaller]
		callee := flow.Ends[topology.AtCallee]
		rows = append(rows, flowRow{
			Start: sheet.Window.Start(), Caller: nameOf(flow.Caller), Callee: nameOf(flow.Callee), CallerZone: callerZone, CalleeZone: calleeZone,
			Port: int32(flow.Port), Via: flow.Via.Names(), Role: roles[flow.Role], Evidence: flow.Evidence.String(), Confidence: flow.Confidence(),
			Vantage: int32(flow.Vantage), CallerBytes: caller.Bytes, CallerPackets: caller.Packets, CalleeBytes: callee.Bytes, CalleePackets: callee.Packets,
		})
	}
	return rows, err
}

func appendCallRows(rows []callRow, sheet rollup.Sheet) ([]callRow, error) {
	out, err := calls.SideOf(sheet.Encoded, topology.Out)
	sides := [...]string{
		calls.AtCallee: "callee", calls.AtCaller: "caller", calls.Undelivered: "undelivered", calls.InDoubt: "in_doubt",
		calls.CallerInDoubt: "in_doubt",
	}
	for _, call := range out.GetList() {
		key := calls.KeyOf(call)
		if key.Side.IsRemark() {
			continue
		}
		rows = append(rows, callRow{
			Start: sheet.Window.Start(), Caller: nameOf(key.Caller), Callee: nameOf(key.Callee), Protocol: key.Protocol, Reporter: key.Reporter,
			Side: sides[key.Side], Async: key.Async, Requests: call.Requests, Errors: call.Errors, Connections: call.Connections,
		})
	}
	return rows, err
}

func nameOf(end topology.Endpoint) string { return calls.ParseMention(end.Name()).Name }
