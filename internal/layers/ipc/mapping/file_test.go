package mapping_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

const own = `mappings:
  - name: gateway
    side: Caller
    requests: [gateway.calls, istio_requests_total]
    when: {kind: upstream}
    caller: gateway
    callee: ["{team}/{upstream.name}", "{upstream.name}"]
    failed: {code: [500, "50[23]"]}
`

func load(t *testing.T, text string) (*mapping.Table, error) {
	path := filepath.Join(t.TempDir(), "mappings.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return mapping.Load(path)
}

func TestOwnMappingsComeFirst(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(own)
	require.NoError(t, err)
	labels := mapping.Labels{
		{Name: "kind", Value: "upstream"}, {Name: "upstream_name", Value: "cart:80"}, {Name: "code", Value: "503"}, {Name: "reporter", Value: "source"},
	}
	for _, text := range []string{own, wide, "\uFEFF---\r\n" + strings.ReplaceAll(own, "\n", "\r\n")} {
		table, err := load(t, text)
		require.NoError(t, err)
		for _, name := range []string{"gateway_calls", "istio_requests_total"} {
			family, _ := table.Describe(name, labels)
			assert.Equal(t, []any{"gateway", "cart", true}, []any{family.Caller, family.Callee, family.Failed})
		}
		family, _ := table.Describe("istio_requests_total", labels[1:])
		assert.Equal(t, "istio", family.Reporter)
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"failed:", "fails:", "line 8: field fails not found"},
		{"Caller", "client", "line 3: the side is caller or callee"},
		{"caller: gateway", "caller: {app}", "line 6: want text or a list of texts; put text with braces in quotes"},
		{"{team}", "{team", "line 7"},
		{"50[23]", "50[", "line 8: error parsing regexp"},
		{"    caller: gateway\n", "", "mapping 1: give a caller and a callee"},
		{"when: {kind: upstream}", "latency: {took: minutes}", "line 5: the unit is s, ms, us or ns"},
		{own, "", "no mappings"},
		{own, "mappings:\n-\n", "mapping 1: give a name"},
	} {
		_, err := load(t, strings.Replace(own, c[0], c[1], 1))
		assert.ErrorContains(t, err, c[2])
		assert.ErrorContains(t, err, "mappings.yaml")
	}
}
