package render

import (
	"io"
	"time"

	"github.com/svcmap/svcmap/internal/servicemap"
)

const shownGaps = 8

// Status tells a person how fresh and how complete an answer is. It is meant for standard error, as Summary is.
func Status(w io.Writer, status *servicemap.Status) { _ = buffered(w, status, writeStatus) }

func writeStatus(p printer, status *servicemap.Status) {
	for _, note := range status.Notes {
		p.printf("Note: %s\n", Text(note))
	}
	writeFreshness(p, status.Freshness)
	writeGaps(p, status.Gaps)
	if partial := status.Partial; partial != nil {
		p.print("PARTIAL ANSWER")
		if partial.Unreached > 0 {
			p.printf(": %s could not be asked", counted(uint64(partial.Unreached), "node"))
		}
		p.print("\n")
		for _, reason := range partial.Reasons {
			p.printf("  %s\n", Text(reason))
		}
	}
}

// Gaps tells a person of gaps in collection, as Status does.
func Gaps(w io.Writer, gaps []servicemap.Gap) { _ = buffered(w, gaps, writeGaps) }

func writeGaps(p printer, gaps []servicemap.Gap) {
	for _, gap := range gaps[:min(len(gaps), shownGaps)] {
		p.printf("Gap: %s to %s, %s\n", Time(gap.From), Time(gap.To), gapReason(gap))
	}
	if more := len(gaps) - shownGaps; more > 0 {
		p.printf("and %s; --format json lists all\n", counted(uint64(more), "more gap"))
	}
}

func writeFreshness(p printer, fresh *servicemap.Freshness) {
	switch {
	case fresh == nil:
		return
	case fresh.AsOf == nil:
		p.print("Freshness: unknown, the server is still catching up")
	default:
		p.printf("Fresh as of %s (%.1f s ago)", Time(*fresh.AsOf), fresh.LagSeconds)
	}
	if fresh.WaitingWindows > 0 {
		p.printf("; %s waiting", counted(uint64(fresh.WaitingWindows), "window"))
	}
	p.print("\n")
}

func gapReason(gap servicemap.Gap) string {
	switch gap.Reason {
	case servicemap.NoData:
		return "no feed reported"
	case servicemap.FeedSilent:
		return Text(gap.Feed) + " was silent"
	case servicemap.RecordsLost:
		return Text(gap.Feed) + " lost records"
	case servicemap.HeldUp:
		return Text(gap.Feed) + " has records that a fault holds up"
	}
	return Text(gap.Reason)
}

// Time is RFC 3339 in UTC, which every query takes back.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }
