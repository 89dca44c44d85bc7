package main

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func everyCommand(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, sub := range command.Commands() {
		all = append(all, everyCommand(sub)...)
	}
	return all
}

var shellWord = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)

// argumentsIn returns what a line of shell passes to svcmap.
func argumentsIn(line string) (arguments []string) {
	words := shellWord.FindAllString(line, -1)
	for _, word := range words[slices.Index(words, "svcmap")+1:] {
		if slices.Contains([]string{"|", ">", "#", "&"}, word) {
			break
		}
		arguments = append(arguments, strings.Trim(word, `'"`))
	}
	return arguments
}

func TestEachCommandHasExamplesThatParse(t *testing.T) {
	var shown string
	for _, command := range everyCommand(rootCommand()) {
		assert.Contains(t, command.Example, command.CommandPath(), "add an example to examples.txt")
		shown += command.Example + "\n"
		for line := range strings.Lines(command.Example) {
			named, rest, err := rootCommand().Find(argumentsIn(line))
			require.NoError(t, err, line)
			require.NoError(t, named.ParseFlags(rest), line)
			assert.NoError(t, named.ValidateArgs(named.Flags().Args()), line)
			if format := named.Flags().Lookup("format"); format != nil {
				formats, _ := completeFlag(format)
				assert.Contains(t, formats, format.Value.String(), line)
			}
		}
	}
	for line := range strings.Lines(examples) {
		assert.True(t, strings.Contains(shown, line), "no help shows %q", line)
	}
}

func printed(t *testing.T, arguments ...string) string {
	t.Helper()
	var out bytes.Buffer
	root := rootCommand()
	root.SetArgs(arguments)
	root.SetOut(&out)
	root.SetErr(&bytes.Buffer{})
	require.NoError(t, root.Execute())
	return out.String()
}

func TestCompletion(t *testing.T) {
	const files, nothing, folders = ":0", ":4", ":16"
	for typed, want := range map[string][]string{
		"graph --format":         append(mapFormats(), nothing),
		"ingest --format":        {"table", "json", nothing},
		"store status --format":  {"table", "json", nothing},
		"top --order":            {"bytes", "packets", "requests", "errors", "error-rate", "latency", "callers", "name", nothing},
		"serve --log-level":      {"debug", "info", "warn", "error", nothing},
		"graph --from":           {nothing},
		"callers":                {nothing},
		"map":                    {files},
		"map --inventory":        {files},
		"graph --token-file":     {files},
		"graph --config":         {files},
		"map --config gone.yaml": {files},
		"serve --data":           {folders},
		"cluster certs":          {folders},
	} {
		arguments := slices.Concat([]string{cobra.ShellCompRequestCmd}, strings.Fields(typed), []string{""})
		assert.Equal(t, want, strings.Fields(printed(t, arguments...)), typed)
	}
}

func TestHelpCompletionAndVersionIgnoreABrokenConfiguration(t *testing.T) {
	t.Setenv("SVCMAP_CONFIG", "gone.yaml")
	t.Setenv("SVCMAP_VERSION", "1.2.3")
	assert.Contains(t, printed(t, "help", "map"), "--inventory")
	assert.Contains(t, printed(t, cobra.ShellCompNoDescRequestCmd, "bla"), "blast-radius\n")
	assert.Contains(t, printed(t, "version"), describeBuild())
	assert.Equal(t, printed(t, "version"), printed(t, "--version"))
}

func TestAMistypedCommandGetsSuggestionsOnOneLine(t *testing.T) {
	_, _, err := rootCommand().Find([]string{"grahp"})
	assert.Equal(t, `unknown command "grahp" for "svcmap"; did you mean graph?`, oneLine(err))
}
