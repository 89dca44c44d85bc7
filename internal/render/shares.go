package render

import (
	"io"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// Shares writes a row for each caller, and a column for each step of time.
func Shares(w io.Writer, shares *servicemap.CallerShares) error {
	return buffered(w, shares, writeShares)
}

func writeShares(p printer, s *servicemap.CallerShares) {
	if s.Total == 0 {
		p.printf("Nothing called %s from %s to %s.\n", Text(s.Service), Time(s.From), Time(s.To))
		return
	}
	p.printf("%s of %s still called %s since %s.\n", number(s.Remaining), counted(uint64(s.Total), "caller"), Text(s.Service), Time(s.Steps[len(s.Steps)-1].From))
	p.printf("Shares of its %s, in steps that start at these times (UTC):\n\n", s.Measure)
	columns := []Column{{Title: "CALLER"}, {Title: "OWNER", Optional: true}}
	sums := []string{"(all)", ""}
	layout := time.DateOnly
	amount := Count
	if slices.ContainsFunc(s.Steps, func(step servicemap.ShareStep) bool { return step.To.Sub(step.From) < 48*time.Hour }) {
		layout = "Jan 2 15:04"
	}
	if s.Measure == servicemap.OfBytes {
		amount = Bytes
	}
	for _, step := range s.Steps {
		columns = append(columns, Column{Title: step.From.UTC().Format(layout), Right: true})
		sums = append(sums, amount(step.Amount))
	}
	table := NewTable(append(columns, Column{Title: "CAUTION", Optional: true})...)
	for _, caller := range s.Callers {
		cells := []string{caller.ID, commas(caller.Properties["owner"])}
		for _, share := range caller.Shares {
			cells = append(cells, shareCell(share))
		}
		table.Add(append(cells, commas(cautionsOf(&caller)))...)
	}
	table.Add(sums...)
	table.print(p)
}

func cautionsOf(caller *servicemap.CallerShare) (cautions []string) {
	if caller.Inferred {
		cautions = append(cautions, "inferred")
	}
	if slices.ContainsFunc(caller.Shares, func(share servicemap.Share) bool { return share.UncertainRequests > 0 }) {
		cautions = append(cautions, "uncertain")
	}
	return cautions
}

func shareCell(share servicemap.Share) string {
	switch {
	case !share.Called:
		return "-"
	case share.Amount == 0:
		return "called"
	}
	return percent(share.Share)
}
