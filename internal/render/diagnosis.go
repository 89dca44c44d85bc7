package render

import (
	"io"
	"strings"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// shownSuspects is how many a table lists.
const shownSuspects = 5

// Diagnosis writes the causes at length, and then the symptoms and the first suspects.
func Diagnosis(w io.Writer, answer *servicemap.Diagnosis) error {
	return buffered(w, answer, writeDiagnosis)
}

func writeDiagnosis(p printer, answer *servicemap.Diagnosis) {
	if answer.State == servicemap.Incident {
		p.print("Incident: ")
	}
	p.printf("%s\n", Text(answer.Summary))
	for i := range answer.Causes {
		writeCause(p, &answer.Causes[i])
	}
	writeSigns(p, "SYMPTOM", answer.Symptoms)
	var suspects []servicemap.Symptom
	for _, suspect := range answer.Suspects[:min(len(answer.Suspects), shownSuspects)] {
		suspects = append(suspects, suspect.Symptom)
	}
	writeSigns(p, "SUSPECT", suspects)
	p.printf("\nExamined %s to %s, against %s to %s.\n", Time(answer.From), Time(answer.To), Time(answer.BeforeFrom), Time(answer.BeforeTo))
}

func writeCause(p printer, cause *servicemap.Cause) {
	p.printf("\nCause: %s, %s since %s\n", Text(cause.ID), Text(cause.Sign), since(&cause.Symptom))
	field := func(label string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				p.printf("  %-10s %s\n", label, Text(line))
				label = ""
			}
		}
	}
	field("Owner", cause.Owner)
	field("Endpoints", strings.Join(cause.Endpoints, ", "))
	field("Evidence", cause.Evidence...)
	var changes []string
	for _, change := range cause.Changes {
		changes = append(changes, strings.Join(strings.Fields(Time(change.Time)+" "+change.Service+" "+change.Text), " "))
	}
	field("Changes", changes...)
	field("Explains", shortList(cause.Explains, 10))
	field("Traces", strings.Join(cause.ExampleTraces, " "))
}

func since(sign *servicemap.Symptom) string {
	if sign.Ongoing {
		return Time(sign.Since)
	}
	return Time(sign.Since) + ", now over"
}

func writeSigns(p printer, title string, signs []servicemap.Symptom) {
	if len(signs) == 0 {
		return
	}
	table := NewTable(Column{Title: title}, Column{Title: "SIGN"}, Column{Title: "SINCE"}, Column{Title: "WHAT"})
	for i := range signs {
		table.Add(signs[i].ID, signs[i].Sign, since(&signs[i]), signs[i].Summary)
	}
	p.print("\n")
	table.print(p)
}
