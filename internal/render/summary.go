package render

import (
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// Summary tells a person what went into a map. It is meant for standard error, so a failure to write is dropped.
func Summary(w io.Writer, m *servicemap.Map) { _ = buffered(w, m, writeSummary) }

// Records tells a person what became of the records, as Summary does. Nil prints nothing.
func Records(w io.Writer, records *servicemap.Records) { _ = buffered(w, records, writeRecords) }

func writeSummary(p printer, m *servicemap.Map) {
	writeRecords(p, m.Records)
	p.printf("Map: %s, %s", counted(uint64(len(m.Nodes)), "node"), counted(uint64(len(m.Edges)), "edge"))
	var inferred, uncertain uint64
	for i := range m.Edges {
		if m.Edges[i].Inferred {
			inferred++
		}
		if len(m.Edges[i].Uncertain) > 0 {
			uncertain++
		}
	}
	if inferred > 0 {
		p.printf(" (%s inferred)", Count(inferred))
	}
	if uncertain > 0 {
		p.printf(" (%s uncertain)", Count(uncertain))
	}
	if m.To.After(m.From) {
		p.printf(", from %s to %s", Time(m.From), Time(m.To))
	}
	p.print("\n")
	writeLayers(p, m.Layers)
	writeUnnamed(p, m.Unnamed)
}

func writeRecords(p printer, records *servicemap.Records) {
	if records == nil {
		return
	}
	var skipped uint64
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(records.Skipped)) {
		if n := records.Skipped[reason]; n > 0 {
			skipped += n
			reasons = append(reasons, Count(n)+" "+Text(reason))
		}
	}
	p.printf("Records: %s read, %s accepted, %s skipped", Count(records.Read), Count(records.Accepted), Count(skipped))
	if skipped > 0 {
		p.printf(" (%s)", strings.Join(reasons, ", "))
	}
	p.print("\n")
	for _, problem := range records.Problems {
		place := Text(problem.Input)
		if problem.Line > 0 {
			place += ":" + strconv.FormatInt(problem.Line, 10)
		}
		p.printf("  %s: %s\n", place, Text(problem.Detail))
	}
	strays := records.Skipped[string(flow.StrayFile)]
	what := "malformed"
	if strays > 0 {
		what = "malformed or stray"
	}
	if shown, all := uint64(len(records.Problems)), records.Skipped[string(flow.Malformed)]+strays; shown > 0 && all > shown {
		p.printf("  and %s more %s\n", Count(all-shown), what)
	}
}

func writeUnnamed(p printer, unnamed *servicemap.Unnamed) {
	if unnamed == nil || unnamed.Share == 0 {
		return
	}
	p.printf("Unnamed: %s of the traffic has an end that no inventory names", percent(unnamed.Share))
	if len(unnamed.Top) > 0 {
		p.print("; the busiest:")
	}
	p.print("\n")
	longest := 0
	for _, top := range unnamed.Top {
		longest = max(longest, len(top.Address))
	}
	for _, top := range unnamed.Top {
		p.printf("  %-*s  %6s\n", longest, Text(top.Address), Bytes(top.Bytes))
	}
}
