package oneshot_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/server/oneshot"
)

// exported is one record of goflow2.
type exported struct {
	router, direction int
	second            int64
	src, dst          string
	bytes             int
}

func (e exported) String() string {
	src, srcPort, _ := strings.Cut(e.src, " ")
	dst, dstPort, _ := strings.Cut(e.dst, " ")
	return fmt.Sprintf(`{"sampler_address":"192.0.2.%d","flow_direction":%d,"time_flow_start_ns":%d000000000,"src_addr":%q,"src_port":%s,`+
		`"dst_addr":%q,"dst_port":%s,"proto":"TCP","bytes":%d,"packets":1}`, e.router, e.direction, 1767261600+e.second, src, srcPort, dst, dstPort, e.bytes)
}

func TestRoutersCountTrafficOnce(t *testing.T) {
	const (
		inventory = "address,service\n10.0.1.1,web\n10.0.1.2,web\n10.0.2.1,web\n10.0.9.1,db\n10.0.9.2,web\n10.0.9.3,web\n" +
			"fd00:1::1,web\nfd00:2::1,web\nfd00:9::1,db\n"
		web, beside, elsewhere, db = "10.0.1.1 40000", "10.0.1.2 40001", "10.0.2.1 40002", "10.0.9.1 5432"
		highDB                     = "10.0.9.1 50000"
	)
	for name, c := range map[string]struct {
		records []exported
		others  string
		bytes   uint64
	}{
		"in a row, stamped in different windows": {
			records: []exported{{1, 0, 299, web, db, 100}, {1, 0, 299, db, web, 900}, {2, 0, 300, web, db, 100}, {2, 0, 300, db, web, 900}}, bytes: 1000,
		},
		"each direction takes another router": {records: []exported{{1, 0, 0, web, db, 100}, {2, 0, 0, db, web, 900}}, bytes: 1000},
		"in and out of every interface": {
			records: []exported{{1, 0, 0, web, db, 100}, {1, 1, 0, web, db, 100}, {1, 0, 0, db, web, 900}, {1, 1, 0, db, web, 900}}, bytes: 1000,
		},
		"in and out of one interface":  {records: []exported{{1, 0, 0, web, db, 100}, {1, 1, 0, db, web, 900}}, bytes: 1000},
		"a router for each subnet":     {records: []exported{{1, 0, 0, web, db, 100}, {2, 0, 0, elsewhere, db, 200}}, bytes: 300},
		"the same with IPv6":           {records: []exported{{1, 0, 0, "fd00:1::1 40000", "fd00:9::1 80", 100}, {2, 0, 0, "fd00:2::1 40000", "fd00:9::1 80", 200}}, bytes: 300},
		"switches within a subnet":     {records: []exported{{1, 0, 0, "10.0.9.2 40000", db, 100}, {2, 0, 0, "10.0.9.3 40000", db, 200}}, bytes: 300},
		"side by side, behind a third": {records: []exported{{1, 0, 0, web, db, 100}, {2, 0, 0, beside, db, 200}, {3, 0, 0, web, db, 100}, {3, 0, 0, beside, db, 200}}, bytes: 300},
		"side by side alone":           {records: []exported{{1, 0, 0, web, db, 100}, {2, 0, 0, beside, db, 200}}, bytes: 300},
		"a direction that the verdict turns": {records: []exported{
			{1, 0, 0, web, highDB, 100}, {1, 0, 0, beside, highDB, 100}, {1, 0, 0, elsewhere, highDB, 100}, {2, 0, 0, web, highDB, 100}, {2, 0, 0, highDB, web, 900},
		}, bytes: 1200},
		"an end logs too": {
			records: []exported{{1, 0, 0, web, db, 100}, {2, 0, 0, web, db, 100}}, bytes: 100,
			others: `{"time":1767261600,"src":"10.0.1.1","dst":"10.0.9.1","src_port":40000,"dst_port":5432,"bytes":100,"observer":"eth0","seen_at":"src"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			write := func(text string) string {
				path := filepath.Join(t.TempDir(), "input")
				require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
				return path
			}
			var lines strings.Builder
			for _, record := range c.records {
				fmt.Fprintln(&lines, record)
			}
			files, err := readers.Files([]string{write(lines.String()), write(c.others)})
			require.NoError(t, err)
			graph, err := mapOf(t.Context(), oneshot.Job{Files: files, Inventories: []string{write(inventory)}})
			require.NoError(t, err)
			require.Len(t, graph.Edges, 1)
			require.Equal(t, []any{"web", "db", c.bytes}, []any{graph.Edges[0].Source, graph.Edges[0].Target, graph.Edges[0].Network.Bytes})
		})
	}
}
