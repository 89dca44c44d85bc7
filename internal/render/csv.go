package render

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// writeCSV has a row for each edge, and then one for each denial, which has denied_attempts and no traffic.
func writeCSV(w io.Writer, m *servicemap.Map) error {
	rows := make([][]string, 0, 1+len(m.Edges)+len(m.Denied))
	rows = append(rows, []string{
		"source", "target", "ports", "via", "inferred", "confidence", "bytes", "packets", "denied_attempts",
		"ipc_requests", "ipc_errors", "ipc_p99_ms", "trace_requests", "trace_errors", "trace_p99_ms", "async",
		"ipc_uncertain_requests", "trace_uncertain_requests", "uncertain",
	})
	for _, edge := range m.Edges {
		var bytes, packets string
		if edge.Network != nil {
			bytes = strconv.FormatUint(edge.Network.Bytes, 10)
			packets = strconv.FormatUint(edge.Network.Packets, 10)
		}
		rows = append(rows, slices.Concat([]string{
			Cell(edge.Source), Cell(edge.Target), strings.Join(portNames(edge.Ports), " "), Cell(strings.Join(edge.Via, " ")),
			strconv.FormatBool(edge.Inferred), strconv.FormatFloat(edge.Confidence, 'f', -1, 64), bytes, packets, "",
		}, callFields(edge.IPC), callFields(edge.Trace), []string{
			strconv.FormatBool(edge.Calls().Async()), doubtField(edge.IPC), doubtField(edge.Trace), reasonsField(edge.Uncertain),
		}))
	}
	for _, denial := range m.Denied {
		rows = append(rows, []string{
			Cell(denial.Source), Cell(denial.Target), strings.Join(portNames(denial.Ports), " "), "",
			"", "", "", "", strconv.FormatUint(denial.Attempts, 10), "", "", "", "", "", "", "", "", "", "",
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func callFields(seen *servicemap.Calls) []string {
	fields := make([]string, 3)
	if seen != nil {
		fields[0] = strconv.FormatUint(seen.Requests, 10)
		fields[1] = strconv.FormatUint(seen.Errors, 10)
		if seen.Latency != nil {
			fields[2] = strconv.FormatFloat(seen.Latency.P99, 'f', -1, 64)
		}
	}
	return fields
}

func doubtField(seen *servicemap.Calls) string {
	if seen == nil {
		return ""
	}
	return strconv.FormatUint(seen.UncertainRequests, 10)
}

func reasonsField(doubts []servicemap.Uncertainty) string {
	reasons := make([]string, len(doubts))
	for i, doubt := range doubts {
		reasons[i] = doubt.Reason
	}
	return strings.Join(reasons, " ")
}

// Cell makes users' text safe for a spreadsheet, by putting an apostrophe before whatever would start a formula.
// A formula after a semicolon counts, since spreadsheets in many countries split lines there.
func Cell(text string) string {
	parts := strings.Split(Text(text), ";")
	for i, part := range parts {
		if start := strings.TrimLeft(part, ` "`); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
