package render

import (
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// RequestPaths writes each path on a line, with ~> before a step that nobody waits for.
func RequestPaths(w io.Writer, paths *servicemap.RequestPaths) error {
	return buffered(w, paths, func(p printer, paths *servicemap.RequestPaths) {
		p.printf("%s through %s, in %s.\n", counted(uint64(paths.Total), "path"), Text(strings.TrimSpace(paths.Service+" "+paths.Endpoint)), counted(uint64(paths.Traces), "trace"))
		if paths.Total == 0 {
			return
		}
		table := NewTable(Column{Title: "TRACES", Right: true}, Column{Title: "ERRORS", Right: true}, Column{Title: "EXAMPLE"}, Column{Title: "PATH"})
		for _, path := range paths.Paths {
			table.Add(number(path.Traces), number(path.Errors), path.Example, requestSteps(path.Steps))
		}
		p.print("\n")
		table.print(p)
	})
}

func requestSteps(steps []servicemap.Step) string {
	var words []string
	for i, step := range steps {
		if i > 0 && step.Async {
			words = append(words, "~>")
		} else if i > 0 {
			words = append(words, "->")
		}
		words = append(words, step.Service)
		if step.Endpoint != "" {
			words = append(words, "("+step.Endpoint+")")
		}
	}
	return strings.Join(words, " ")
}

// TraceExamples writes each trace on a line.
func TraceExamples(w io.Writer, examples *servicemap.TraceExamples) error {
	return buffered(w, examples, func(p printer, examples *servicemap.TraceExamples) {
		p.printf("%s calls %s in %s.\n", Text(examples.Source), Text(examples.Target), counted(uint64(examples.Traces), "trace"))
		if examples.Traces == 0 {
			return
		}
		table := NewTable(Column{Title: "TRACE"}, Column{Title: "START"}, Column{Title: "MS", Right: true},
			Column{Title: "OUTCOME"}, Column{Title: "ENDPOINT", Optional: true})
		for _, example := range examples.Examples {
			outcome := "ok"
			if example.Error {
				outcome = "failed"
			}
			table.Add(example.TraceID, example.Start.Format(time.RFC3339), strconv.FormatFloat(example.DurationMS, 'f', 1, 64), outcome, example.Endpoint)
		}
		p.print("\n")
		table.print(p)
	})
}
