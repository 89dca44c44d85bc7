package docs_test

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

// program is the binary's help for each command, by its path: "svcmap store backup".
// Lines are checked against this, so that the addresses in them never reach the binary.
type program map[string]help

type help string

var (
	subcommandLine = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)
	// The word after a flag's name is that of its value, which a switch lacks.
	flagLine  = regexp.MustCompile(`(?m)^ +(?:-(\w), )?--([a-z-]+)(?: (\S+))?  `)
	usageLine = regexp.MustCompile(`Usage:\n  svcmap[ a-z-]*(.*?) ?(?:\[flags\]|\[command\])?\n`)
	examples  = regexp.MustCompile(`(?s)(Usage|Examples):\n.*?\n\n`)
)

// known is filled by the first test that needs it.
var known program

func readProgram(t *testing.T) program {
	if known == nil {
		p := program{}
		p.read(t, "svcmap")
		require.Contains(t, p, "svcmap store migrate start", "the layout of --help has changed")
		known = p
	}
	return known
}

func (p program) read(t *testing.T, path string) {
	result := harness.Run(t, append(strings.Fields(path)[1:], "--help")...)
	require.Zero(t, result.Status, result.Stderr)
	p[path] = help(result.Stdout)
	for _, sub := range subcommandLine.FindAllStringSubmatch(examples.ReplaceAllString(result.Stdout, ""), -1) {
		p.read(t, path+" "+sub[1])
	}
}

func (h help) flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, line := range flagLine.FindAllStringSubmatch(string(h), -1) {
		switch short, name, value := line[1], line[2], line[3]; value {
		case "":
			flags.BoolP(name, short, false, "")
		case "duration":
			flags.DurationP(name, short, 0, "")
		case "int", "N":
			flags.IntP(name, short, 0, "")
		default:
			flags.StringArrayP(name, short, nil, "")
		}
	}
	return flags
}

// takes reports whether the usage allows so many arguments.
func (h help) takes(n int) bool {
	usage := usageLine.FindStringSubmatch(string(h))[1]
	most := len(strings.Fields(usage))
	return n >= most-strings.Count(usage, "[") && (n <= most || strings.Contains(usage, "..."))
}

// find splits the words after "svcmap" into a command's path and the rest.
func (p program) find(words []string) (path string, rest []string) {
	for path = "svcmap"; len(words) > 0 && p[path+" "+words[0]] != ""; words = words[1:] {
		path += " " + words[0]
	}
	return path, words
}

// parse checks the words after "svcmap", and runs nothing.
func (p program) parse(words []string) (path string, flags *pflag.FlagSet, err error) {
	path, rest := p.find(words)
	flags = p[path].flags()
	if err = flags.Parse(rest); err == nil && !flags.Changed("help") && !p[path].takes(flags.NArg()) {
		err = fmt.Errorf("%s does not take the arguments %q", path, flags.Args())
	}
	return path, flags, err
}
