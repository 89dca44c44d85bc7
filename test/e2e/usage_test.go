package e2e_test

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

func oneCall() string { return awsHeader + exchange("eni-1", "10.0.0.1", "10.0.0.2", 40000, 5432) }

func TestWrongUsageExitsWithTwo(t *testing.T) {
	flows := harness.File(t, "flows.log", oneCall())
	for cause, args := range map[string][]string{
		`(?i)input|arg`: {"map"},
		"mop":           {"mop", flows},
		"--speed":       {"map", flows, "--speed"},
		"xml":           {"map", flows, "--format", "xml"},
		"morse":         {"map", flows, "--input-format", "morse"},
		"--inventory":   {"map", flows, "--inventory"},
	} {
		result := harness.Run(t, args...)
		assert.Equal(t, 2, result.Status, args)
		assert.Regexp(t, cause, result.Stderr)
		assert.Empty(t, result.Stdout, args)
	}
}

func TestBadInputFailsAndNamesTheCause(t *testing.T) {
	file := func(name, data string) string { return harness.File(t, name, data) }
	flows := file("flows.log", oneCall())
	inventory := func(rows string) []string {
		return []string{flows, "--inventory", file("hosts.csv", "address,service,kind\n"+rows)}
	}
	zipped := string(harness.Gzip(t, []byte(oneCall())))
	for name, c := range map[string]struct {
		args  []string
		cause string
	}{
		"missing file":      {[]string{flows, filepath.Join(t.TempDir(), "absent.log")}, "absent.log"},
		"empty file":        {[]string{file("a.log", "")}, `(?i)empty|no .*record`},
		"empty folder":      {[]string{t.TempDir()}, `(?i)empty|no .*(record|file)`},
		"only a header":     {[]string{file("a.log", awsHeader)}, `(?i)no .*record`},
		"only idle lines":   {[]string{file("a.log", awsHeader+"2 1 eni-1 - - - - - - - 1767261600 1767261620 - NODATA\n")}, `(?i)no.?data`},
		"prose":             {[]string{file("notes.txt", "Remember to water the plants.\n")}, `(?is)notes\.txt.*format`},
		"binary":            {[]string{file("photo.png", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR")}, `(?is)photo\.png.*format`},
		"cut gzip":          {[]string{file("cut.gz", zipped[:len(zipped)-12])}, `(?is)cut\.gz.*(cut|truncated|unexpected EOF)`},
		"missing inventory": {[]string{flows, "--inventory", filepath.Join(t.TempDir(), "absent.csv")}, "absent.csv"},
		"two holders":       {inventory("10.0.0.1,web,service\n10.0.0.1,api,service\n"), `10\.0\.0\.1`},
		"bad address":       {inventory("10.0.0.256,web,service\n"), `10\.0\.0\.256`},
		"unknown kind":      {inventory("10.0.0.1,web,toaster\n"), "toaster"},
	} {
		t.Run(name, func(t *testing.T) {
			result := harness.Run(t, append([]string{"map"}, c.args...)...)
			assert.Equal(t, 1, result.Status)
			assert.Regexp(t, c.cause, result.Stderr)
		})
	}
}

func TestMalformedLineIsShownAndLosesNothingElse(t *testing.T) {
	broken := "2 123456789010 eni-1 10.0.0.999 10.0.0.2 40000 5432 6 1 100 1767261600 1767261620 ACCEPT OK\n"
	flows := harness.File(t, "flows.log", oneCall()+broken+exchange("eni-1", "10.0.0.1", "10.0.0.2", 40001, 5432))
	result := harness.Run(t, "map", flows, "--format", "json")
	m := result.Map(t)
	assert.Equal(t, []string{"10.0.0.1 -> 10.0.0.2 [5432] 2000"}, edges(m))
	assert.EqualValues(t, 1, m.Records.Skipped["malformed"])
	assert.Regexp(t, `flows\.log\D+4\b`, result.Stderr)
}

func TestUnnamedTrafficIsReported(t *testing.T) {
	flows := harness.File(t, "flows.log", oneCall()+exchange("eni-1", "10.0.0.1", "10.0.0.3", 40001, 80))
	inventory := harness.File(t, "hosts.csv", "address,service\n10.0.0.1,web\n10.0.0.2,db\n")
	result := harness.Run(t, "map", flows, "--inventory", inventory, "--format", "json")
	assert.InDelta(t, 0.5, result.Map(t).Unnamed.Share, 1e-9)
	assert.Contains(t, result.Stderr, "10.0.0.3")
}

func TestDeniedAttemptsAreListedOnlyOnRequest(t *testing.T) {
	flows := harness.File(t, "flows.log", oneCall()+"2 1 eni-1 10.0.0.9 10.0.0.1 40000 22 6 1 60 1767261600 1767261620 REJECT OK\n")
	plain := mapJSON(t, flows)
	asked := mapJSON(t, flows, "--denied")
	assert.Nil(t, plain.Denied)
	assert.Len(t, asked.Denied, 1)
	assert.Equal(t, []string{"10.0.0.1 -> 10.0.0.2 [5432] 1000"}, edges(asked))
}

func TestFieldsDescribeALogWithoutAHeader(t *testing.T) {
	flows := harness.File(t, "flows.log", "1767261600 10.0.0.2 10.0.0.1 443 40000 700\n")
	m := mapJSON(t, flows, "--fields", "start dstaddr srcaddr dstport srcport bytes")
	assert.Equal(t, []string{"10.0.0.1 -> 10.0.0.2 [443] 700"}, edges(m))
}

func TestEveryOutputFormatShowsTheEdge(t *testing.T) {
	flows := harness.File(t, "flows.log", oneCall())
	inventory := harness.File(t, "hosts.csv", "address,service\n10.0.0.1,web\n10.0.0.2,db\n")
	output := func(args ...string) string {
		result := harness.Run(t, append([]string{"map", flows, "--inventory", inventory}, args...)...)
		require.Zero(t, result.Status, result.Stderr)
		return result.Stdout
	}
	assert.Regexp(t, `web.*db.*5432`, output())
	assert.Equal(t, output(), output("--format", "table"))
	assert.Regexp(t, `(?s)^digraph.*n0 \[label="db".*n1 \[label="web".*n1 -> n0`, output("--format", "dot"))
	assert.Regexp(t, `(?s)^(flowchart|graph).*web.*-->`, output("--format", "mermaid"))
	rows, err := csv.NewReader(strings.NewReader(output("--format", "csv"))).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 2)
	assert.Subset(t, rows[1], []string{"web", "db", "5432", "1000"})
}

func TestMapLeavesNothingBehind(t *testing.T) {
	folder := t.TempDir()
	cmd := harness.Command(t, "map", "-")
	cmd.Stdin = strings.NewReader(oneCall())
	cmd.Dir = folder
	cmd.Env = append(cmd.Env, "HOME="+folder, "TMPDIR="+folder)
	require.Zero(t, harness.Finish(t, cmd).Status)
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Empty(t, left)
}
