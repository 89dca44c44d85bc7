package limits

import (
	"encoding/binary"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

type fileCase struct {
	name, content string
	status        int
	says          string
}

func try(t *testing.T, args []string, cases []fileCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			result := run(t, append(args, harness.File(t, "input", c.content))...)
			require.Less(t, len(result.Stderr), 2000, "the message is too long to read")
			assert.Equal(t, c.status, result.Status, result.Stderr)
			assert.Contains(t, result.Stderr, c.says)
		})
	}
}

func parquetWithFooter(footer string) string {
	return "PAR1" + footer + string(binary.LittleEndian.AppendUint32(nil, uint32(len(footer)))) + "PAR1"
}

func TestInputs(t *testing.T) {
	good := record("1", "")
	ofSize := func(size int) string { return record("1", strings.Repeat("a", size+1-len(good))) }
	columns := func(n int) string {
		return "src,dst" + numbered(",c%d", n-2) + "\n10.0.0.1,10.0.0.2" + strings.Repeat(",1", n-2) + "\n"
	}
	const tuple = `"1767261600,10.0.0.1,10.0.0.2,40000,443,T,O,A,E,1,200,2,1000"`
	const azure = `{"records":[{"flows":[{"flowTuples":[` + tuple
	try(t, []string{"map"}, []fileCase{
		{"a line of 32 KiB", good + ofSize(32<<10) + good, 0, "3 accepted"},
		{"a longer line", good + ofSize(32<<10+1) + good, 0, "2 accepted, 1 skipped"},
		{"an endless line", bomb(t, good, "a", 1100, "\n"+good), 0, "longer than 32 KiB"},
		{"the greatest count", good + record("70368744177664", ""), 0, "2 accepted"},
		{"a greater count", good + record("70368744177665", ""), 0, "from 0 to 70368744177664"},
		{"250 fields", columns(250), 0, "1 accepted"},
		{"251 fields", columns(251), 1, "more than 250 fields"},
		{"a large record in an array", "[" + good + "," + ofSize(257<<10) + "]", 1, "record 2 is over 256 KiB"},
		{"a long list of Azure", bomb(t, azure, ","+tuple, 8, "]}]}]}"), 0, "135,297 accepted"},
		{"an endless tuple of Azure", bomb(t, azure+`,"`, "a", 1100, ""), 1, "record 2 is over 256 KiB"},
		{"a deep answer of Loki", lokiStart + "," + strings.Repeat("[", mebibyte), 1, "not an answer of Loki"},
		{"a deep span", spanStart + strings.Repeat("[", mebibyte), 1, "not valid JSON"},
		{"a large Parquet footer", parquetWithFooter(strings.Repeat("\x00", 2*mebibyte+1)), 1, "the limit of 2 MiB"},
		{"deep structs in a Parquet footer", parquetWithFooter(strings.Repeat("\x1c", 2*mebibyte)), 1, "nested more than 32 deep"},
		{"deep lists in a Parquet footer", parquetWithFooter(strings.Repeat("\x19", 2*mebibyte)), 1, "nested more than 32 deep"},
	})
}

func mapWith(t *testing.T, flag string) []string {
	return []string{"map", harness.File(t, "flows", record("1", "")), flag}
}

func TestInventories(t *testing.T) {
	const entity = "apiVersion: backstage.io/v1alpha1\nkind: Component\nspec: {owner: a}\nmetadata:\n name: c\n labels:\n"
	anchored := "apiVersion: v1\nkind: List\nitems:\n- &a {kind: Pod, metadata: {name: p, labels: {" + numbered("k%d: v,", 400) + "}}}\n"
	try(t, mapWith(t, "--inventory"), []fileCase{
		{"a name of 512 bytes", "address,service\n10.0.0.1," + strings.Repeat("a", 512), 0, "1 edge"},
		{"a longer name", "address,service\n10.0.0.1," + strings.Repeat("a", 513), 1, "longer than 512 bytes"},
		{"5,000 keys", entity + numbered("  k%d: v\n", 5000), 0, "1 edge"},
		{"more keys", entity + numbered("  k%d: v\n", 5001), 1, "line 7: the mapping has more than 5000 keys"},
		{"one key over and over", entity + strings.Repeat("  k: v\n", 3000), 1, `line 8: the key "k" is given twice`},
		{"some uses of an anchor", anchored + strings.Repeat("- *a\n", 100), 0, "1 edge"},
		{"too many", anchored + strings.Repeat("- *a\n", 20_000), 1, "anchors expand too far"},
		{"deep YAML", "- service: a\n  x: " + strings.Repeat("[", mebibyte), 1, "depth"},
		{"deep JSON", `[{"service":"a","x":` + strings.Repeat("[", mebibyte), 1, "depth"},
	})
	large := harness.File(t, "large", "")
	require.NoError(t, os.Truncate(large, 256*mebibyte+1))
	assert.Contains(t, run(t, append(mapWith(t, "--inventory"), large)...).Stderr, "larger than 256 MiB")
}

func TestSettings(t *testing.T) {
	when := func(conditions string) string {
		return "mappings:\n- &a {name: a, side: caller, requests: r, caller: a, callee: b, when: {" + conditions + "}}\n"
	}
	try(t, mapWith(t, "--metric-mappings"), []fileCase{
		{"mappings of 1 MiB", (when("") + strings.Repeat("#", mebibyte))[:mebibyte], 0, "1 edge"},
		{"larger mappings", when("") + strings.Repeat("#", mebibyte), 2, "over 1048576 bytes"},
		{"one key over and over", when(strings.Repeat("k: v,", 3000)), 2, "given twice"},
		{"too many uses of an anchor", when(numbered("k%d: v,", 100)) + strings.Repeat("- *a\n", 20_000), 2, "anchors expand too far"},
	})
	try(t, mapWith(t, "--config"), []fileCase{
		{"a configuration of 1 MiB", strings.Repeat("#", mebibyte), 0, "1 edge"},
		{"a larger one", strings.Repeat("#", mebibyte+1), 2, "over 1048576 bytes"},
		{"a long key", "? " + strings.Repeat("k", 100_000) + "\n: 1", 2, "unknown key"},
	})
}
