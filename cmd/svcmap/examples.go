package main

import (
	_ "embed"
	"strings"

	"github.com/spf13/cobra"
)

//go:embed examples.txt
var examples string

// addExamples gives a command that has none of its own the lines that run it, or a command beneath it.
func addExamples(command *cobra.Command) {
	if command.Example != "" {
		return
	}
	var lines []string
	path := command.CommandPath()
	for line := range strings.SplitSeq(examples, "\n") {
		if strings.HasSuffix(line, path) || strings.Contains(line, path+" ") {
			lines = append(lines, "  "+line)
		}
	}
	command.Example = strings.Join(lines, "\n")
}
