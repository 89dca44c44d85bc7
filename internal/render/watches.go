package render

import (
	"cmp"
	"io"
	"strings"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// Alerts writes a table of alerts.
func Alerts(w io.Writer, alerts []servicemap.Alert) error {
	table := NewTable(Column{Title: "STARTED"}, Column{Title: "STATUS"}, Column{Title: "SEVERITY"}, Column{Title: "RULE"},
		Column{Title: "RECEIVERS", Optional: true}, Column{Title: "SUMMARY"})
	for _, alert := range alerts {
		if alert.Silenced {
			alert.Status = "silenced"
		}
		table.Add(Time(alert.Started), alert.Status, alert.Severity, alert.Rule, commas(alert.Receivers), strings.TrimSpace(alert.Summary+" "+alert.Resolution))
	}
	return table.writeOr(w, "No alerts.")
}

// WatchStatus says how far a list of alerts can be trusted, and what has not been delivered.
func WatchStatus(w io.Writer, alerts *servicemap.Alerts) {
	_ = buffered(w, alerts, func(p printer, alerts *servicemap.Alerts) {
		if !alerts.Evaluated.IsZero() {
			p.printf("The rules were last applied at %s.\n", Time(alerts.Evaluated))
		}
		for _, receiver := range alerts.Receivers {
			if receiver.Error != "" {
				p.printf("%s has not taken %s: %s.\n", Text(receiver.Name), counted(uint64(receiver.Waiting), "message"), Text(receiver.Error))
			}
		}
		if alerts.Dropped > 0 {
			p.printf("Given up so far: %s.\n", counted(alerts.Dropped, "message"))
		}
		for _, note := range alerts.Notes {
			p.printf("%s\n", Text(note))
		}
	})
}

// Silences writes a table of maintenance windows.
func Silences(w io.Writer, silences ...servicemap.Silence) error {
	table := NewTable(Column{Title: "ID"}, Column{Title: "FROM"}, Column{Title: "TO"}, Column{Title: "SERVICE"}, Column{Title: "RULE"}, Column{Title: "COMMENT", Optional: true})
	for _, silence := range silences {
		table.Add(silence.ID, Time(silence.From), Time(silence.To), orAll(silence.Service), orAll(silence.Rule), silence.Comment)
	}
	return table.writeOr(w, "No silences.")
}

// Markers writes a table of markers.
func Markers(w io.Writer, markers ...servicemap.Marker) error {
	table := NewTable(Column{Title: "TIME"}, Column{Title: "SERVICE"}, Column{Title: "TEXT"}, Column{Title: "URL", Optional: true})
	for _, marker := range markers {
		table.Add(Time(marker.Time), orAll(marker.Service), marker.Text, marker.URL)
	}
	return table.writeOr(w, "No markers.")
}

func orAll(name string) string { return cmp.Or(name, "(all)") }
