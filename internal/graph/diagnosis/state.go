package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// conclude lets an incident that was found outrank missing data, and missing data the lack of findings.
func (c *chart) conclude(report *Report) (state, summary string) {
	if len(report.Causes) > 0 {
		return servicemap.Incident, headline(report.Causes)
	}
	if missing := c.missing(); missing != "" {
		return servicemap.Unknown, "Cannot tell: " + missing + "."
	}
	return servicemap.Normal, "Nothing is wrong."
}

func headline(causes []Cause) string {
	const most = 5
	verbs := map[string]string{
		servicemap.SignDown: " is down", servicemap.SignErrors: " is failing", servicemap.SignSlow: " is slow", servicemap.SignTraffic: " has stopped",
	}
	var parts []string
	for _, cause := range causes[:min(len(causes), most)] {
		verb := verbs[cause.Sign]
		if !cause.Ongoing {
			verb = strings.NewReplacer(" is", " was", " has", " had").Replace(verb)
		}
		parts = append(parts, cause.ID+verb)
	}
	if len(causes) > most {
		parts = append(parts, fmt.Sprintf("there are %d more causes", len(causes)-most))
	}
	return strings.Join(parts, "; ") + "."
}

// missing says what keeps the lack of findings from proving anything.
func (c *chart) missing() string {
	const agentsSilence = 6
	connected := c.Examined.Contains(c.Connected)
	last := c.Connected
	compared := connected
	end := c.Examined.To
	// A range in the past may run a little beyond its data.
	if c.Now == 0 || c.Now > end {
		end -= calls.Slot(c.Examined.Len() / 2)
	} else {
		end = c.Now + 1
	}
	fresh := end <= last+agentsSilence
	for i := range c.rows {
		row := &c.rows[i]
		last = max(last, row.last)
		hasPast := row.before.requests > 0 || !c.Trusted && row.last >= row.first+calmSlots
		compared = compared || row.examined.requests > 0 && hasPast
		fresh = fresh || end <= row.last+calls.Slot(lag+2*min(row.cadence, forgotten))
	}
	switch {
	case !connected && !slices.ContainsFunc(c.rows, func(row observed) bool { return row.examined.requests > 0 }):
		return "there are no spans, metrics or agents' records of this time"
	case !compared:
		return "there is no earlier data to compare with"
	case !fresh:
		return "nothing has been heard since " + (last + 1).Start().Format(time.RFC3339)
	}
	return c.silence()
}

// silence says so if most of the services that told of their requests have stopped. They may be dead, or only unheard.
func (c *chart) silence() string {
	var reporting, silent int
	for _, n := range c.nodes {
		rows := n.served
		if len(rows) == 0 {
			rows = slices.DeleteFunc(slices.Clone(n.out), func(row *observed) bool { return row.Layer == calls.Network })
		}
		if len(rows) == 0 {
			continue
		}
		reporting++
		if !slices.ContainsFunc(rows, func(row *observed) bool { return !c.fellSilent(row) }) {
			silent++
		}
	}
	if 2*silent <= reporting {
		return ""
	}
	return fmt.Sprintf("%d of %d services have fallen silent", silent, reporting)
}

// fellSilent reports whether a row has had no call for much longer than it usually does.
func (c *chart) fellSilent(row *observed) bool {
	var end calls.Slot
	for _, heard := range c.heard {
		end = max(end, min(heard.end(), c.Examined.To))
	}
	return row.last > row.first && end > row.last+calls.Slot(forgotten+5*row.cadence)
}
