package render_test

import (
	"encoding/csv"
	"encoding/json"
	"html"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// everywhere puts one text in each place that users' text can reach.
func everywhere(text string) *servicemap.Map {
	return &servicemap.Map{
		Nodes:   []servicemap.Node{{ID: text, Kind: "service", Properties: map[string]servicemap.Values{"owner": {text}, text: {text, text}}}},
		Edges:   []servicemap.Edge{{Source: text, Target: text, Via: []string{text}}},
		Denied:  []servicemap.Denial{{Source: text, Target: text}},
		Records: &servicemap.Records{Skipped: map[string]uint64{text: 1}, Problems: []servicemap.Problem{{Input: text, Detail: text}}},
		Unnamed: &servicemap.Unnamed{Share: 1, Top: []servicemap.UnnamedAddress{{Address: text}}},
	}
}

func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{
		"\x1b[2J\x1b]0;title\a", "a\r\nb", "\u009b31m", "\x9b31m", "a\u202eb", "=1+1", " +1", "-1", "@SUM(A1)", "\t=1", "a;=1",
		`"]; x -> y; //`, `ends in \`, `\N &lt;`, `<img src=x>`, "`**b**`", "%%{init: {}}%%", "end", "direction TB", "#35;", "£é決済", "",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m := everywhere(text)
		var summary strings.Builder
		render.Summary(&summary, m)
		requireNoControls(t, summary.String())
		assert.Equal(t, 5, strings.Count(summary.String(), "\n"))
		for _, format := range render.Formats() {
			requireNoControls(t, rendered(t, format, m))
		}
		assert.Equal(t, 6, strings.Count(rendered(t, "table", m), "\n"))
		checkJSON(t, text, rendered(t, "json", m))
		checkCSV(t, text, rendered(t, "csv", m))
		checkDOT(t, text, rendered(t, "dot", m))
		checkMermaid(t, text, rendered(t, "mermaid", m))
	})
}

func requireNoControls(t *testing.T, out string) {
	t.Helper()
	require.True(t, utf8.ValidString(out), "%q", out)
	// JSON may keep DEL, which terminals ignore.
	require.False(t, strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && r != 0x7f && unicode.IsControl(r) }), "%q", out)
}

func checkJSON(t *testing.T, text, out string) {
	t.Helper()
	var back servicemap.Map
	require.NoError(t, json.Unmarshal([]byte(out), &back))
	if utf8.ValidString(text) {
		assert.Equal(t, everywhere(text).Nodes, back.Nodes)
	}
}

func checkCSV(t *testing.T, text, out string) {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(out)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 3)
	for _, cell := range []string{rows[1][0], rows[1][1], rows[1][3], rows[2][0], rows[2][1]} {
		assert.NotRegexp(t, `(^|;)[\s"]*[=+@-]`, cell)
		assert.Equal(t, strings.ReplaceAll(render.Text(text), "'", ""), strings.ReplaceAll(cell, "'", ""))
	}
}

func checkDOT(t *testing.T, text, out string) {
	t.Helper()
	const label = `"((?:[^"\\\n]|\\["\\n])*)"`
	match := regexp.MustCompile(`^digraph svcmap {\n  rankdir=LR;\n  n0 \[label=` + label + `, shape=box\];\n(?:  n0 -> n0 \[label=` +
		label + `[a-z=, ]*\];\n){2}}\n$`).FindStringSubmatch(out)
	require.NotNil(t, match, out)
	assert.Equal(t, render.Text(text), html.UnescapeString(strings.NewReplacer(`\\`, `\`, `\"`, `"`).Replace(match[1])))
}

func checkMermaid(t *testing.T, text, out string) {
	t.Helper()
	const label = `"((?:[\pL\p{Nd} .,/-]|#\d+;)+)"`
	match := regexp.MustCompile(`^flowchart LR\n  n0\[` + label + `\]\n(?:  n0 \S+\|` + label + `\| n0\n){2}$`).FindStringSubmatch(out)
	require.NotNil(t, match, out)
	assert.NotRegexp(t, `direction\s`, out)
	if text != "" {
		assert.Equal(t, render.Text(text), html.UnescapeString(strings.ReplaceAll(match[1], "#", "&#")))
	}
}

func TestTextSpellsOutControls(t *testing.T) {
	assert.Equal(t, `a\x1b[0m\n\u202eé`, render.Text("a\x1b[0m\n\u202eé"))
}
