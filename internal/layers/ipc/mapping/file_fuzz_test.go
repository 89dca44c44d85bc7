package mapping

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
)

func FuzzMappings(f *testing.F) {
	f.Add([]byte(`mappings:
  - &a {name: a, side: caller, requests: [calls], latency: {wait: ms}, caller: web, callee: ["{team}/{to}", "{to}"], failed: {code: "5.."}}
  - {<<: *a, name: b, side: callee, when: {to: [x, y]}, unless: {team: ""}, endpoint: "{ to } {code}", database: true}
`), "x")
	f.Fuzz(func(t *testing.T, file []byte, value string) {
		entries, err := parse(bytes.NewReader(file))
		if err != nil {
			return
		}
		table := &Table{uses: map[string][]use{}}
		for _, e := range entries {
			table.add(e)
		}
		require.NotEmpty(t, table.uses)
		for name := range table.uses {
			require.Equal(t, Normal(name), name)
			if family, _ := table.Describe(name, Labels{{"team", value}, {"to", value}, {"code", "503"}}); family != nil {
				_, err := proto.Marshal(family)
				require.NoError(t, err, "its names are not text")
			}
		}
	})
}
