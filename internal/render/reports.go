package render

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/svcmap/svcmap/internal/servicemap"
)

const shownCallers = 3

// Unused writes the nodes that nobody called.
func Unused(w io.Writer, report *servicemap.UnusedServices) error {
	return buffered(w, report, writeUnused)
}

func writeUnused(p printer, report *servicemap.UnusedServices) {
	p.printf("Not called from %s to %s, among %s:\n\n", Time(report.From), Time(report.To), counted(uint64(report.Examined), "node"))
	table := NewTable(Column{Title: "NODE"}, Column{Title: "KIND"}, Column{Title: "OWNER", Optional: true}, Column{Title: "LAST CALLED"},
		Column{Title: "BY", Optional: true}, Column{Title: "PROBED BY", Optional: true}, Column{Title: "CAUTION", Optional: true})
	for _, node := range report.Unused {
		var cautions []string
		if node.StillCalls > 0 {
			cautions = append(cautions, "still calls "+counted(uint64(node.StillCalls), "node"))
		}
		if len(node.Unexplained) > 0 {
			cautions = append(cautions, "health checks or unlogged callers through "+shortList(node.Unexplained, shownCallers))
		}
		table.Add(node.ID, node.Kind, commas(node.Properties["owner"]), cmp.Or(node.LastSeen, "never seen"),
			shortList(node.LastCallers, shownCallers), shortList(node.Probes, shownCallers), commas(cautions))
	}
	_ = table.writeOr(p, "None.") // the printer keeps the error
	if report.Observed < 1 {
		p.printf("\nCollection was whole for %s of these %.0f days, so a call in a gap would have been missed.\n",
			percent(report.Observed), float64(report.To.Sub(report.From))/float64(24*time.Hour))
	}
}

// TransferCost writes the totals, and the hops that cost or may cost something.
func TransferCost(w io.Writer, report *servicemap.TransferCost) error {
	return buffered(w, report, writeTransferCost)
}

func writeTransferCost(p printer, report *servicemap.TransferCost) {
	p.printf("From %s to %s\n\n", Time(report.From), Time(report.To))
	totals := NewTable(Column{Title: "TRAFFIC"}, Column{Title: "BYTES", Right: true}, Column{Title: "PRICE PER GiB", Right: true}, Column{Title: "COST", Right: true})
	totals.Add("within a zone", humanize.IBytes(report.SameZone.Bytes))
	totals.Add("across zones", humanize.IBytes(report.CrossZone.Bytes), fmt.Sprint(report.Prices.CrossZone), money(report.CrossZone.Cost))
	totals.Add("zone unknown", humanize.IBytes(report.UnknownZone.Bytes), "", "unknown")
	totals.Add("into NAT gateways", humanize.IBytes(report.NAT.Bytes), fmt.Sprint(report.Prices.NAT), money(report.NAT.Cost))
	totals.Add("total", "", "", money(report.Cost))
	totals.print(p)
	if report.UnknownZone.Bytes > 0 {
		p.print("\nThe total leaves out the traffic of unknown zones. Give the addresses a zone in the inventory.\n")
	}
	p.print("\n")
	table := NewTable(Column{Title: "FROM"}, Column{Title: "ZONE"}, Column{Title: "TO"}, Column{Title: "ZONE"}, Column{Title: "NAT", Optional: true},
		Column{Title: "BYTES", Right: true}, Column{Title: "COST", Right: true})
	for _, hop := range report.Hops {
		nat := ""
		cost := money(hop.Cost)
		if hop.NAT {
			nat = "yes"
		} else if hop.Crossing == servicemap.UnknownZone {
			cost = "unknown"
		}
		table.Add(hop.Source, cmp.Or(hop.SourceZone, "unknown"), hop.Target, cmp.Or(hop.TargetZone, "unknown"), nat, humanize.IBytes(hop.Bytes), cost)
	}
	_ = table.writeOr(p, "No hop crosses zones or enters a NAT gateway.") // the printer keeps the error
}

func money(amount float64) string {
	if amount > 0 && amount < 0.005 {
		return "<0.01"
	}
	return fmt.Sprintf("%.2f", amount)
}

// Verdict tells a person why a check did not pass. It is meant for standard error.
func Verdict(w io.Writer, verdict *servicemap.Verdict) { _ = buffered(w, verdict, writeVerdict) }

func writeVerdict(p printer, verdict *servicemap.Verdict) {
	if verdict.Outcome == servicemap.Passed {
		p.print("The check passed.\n")
		return
	}
	table := NewTable(Column{Title: "FINDING"}, Column{Title: "RULE", Optional: true}, Column{Title: "CALLER", Optional: true},
		Column{Title: "CALLEE", Optional: true}, Column{Title: "DETAIL"})
	for _, f := range verdict.Failures {
		table.Add("failure", f.Rule, f.Source, f.Target, f.Detail)
	}
	for _, f := range verdict.Doubts {
		table.Add("doubt", f.Rule, f.Source, f.Target, f.Detail)
	}
	p.print("\n")
	table.print(p)
}

// Agents writes each with the services on its machine.
func Agents(w io.Writer, list *servicemap.Agents) error {
	table := NewTable(Column{Title: "AGENT"}, Column{Title: "STATE"}, Column{Title: "LAST HEARD"}, Column{Title: "SERVICES", Optional: true})
	for _, agent := range list.Agents {
		table.Add(agent.Name, agent.State, agent.LastHeard.Format(time.RFC3339), shortList(agent.Services, 10))
	}
	return table.writeOr(w, "No agent has reported.")
}
