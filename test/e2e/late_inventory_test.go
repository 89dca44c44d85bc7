package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

// loggedAt is one end's record of a connection of 1,000 bytes from 10.0.0.1 to 10.0.0.2:5432.
func loggedAt(end, callerName, calleeName string) string {
	return fmt.Sprintf(`{"time":%d,"src":"10.0.0.1","dst":"10.0.0.2","src_port":40000,"dst_port":5432,"protocol":6,`+
		`"bytes":1000,"packets":1,"seen_at":%q,"src_name":%q,"dst_name":%q}`+"\n", tenOClock, end, callerName, calleeName)
}

// edit is two inventories, and the records that are read under each.
type edit struct {
	before, after string
	first, second string
}

func (e edit) serve(t *testing.T) *harness.Server {
	const header = "address,service,zone,aliases\n192.168.255.255,stranger,,\n"
	path := harness.File(t, "inventory.csv", header+e.before)
	server := harness.Serve(t, "--inventory", path)
	server.OK(http.MethodPost, "/v1/ingest?wait=true", []byte(e.first))
	require.Zero(t, server.Stop())
	require.NoError(t, os.WriteFile(path, []byte(header+e.after), 0o600))
	server.Start()
	server.OK(http.MethodPost, "/v1/ingest?wait=true", []byte(e.second))
	return server
}

func TestAZoneThatComesBetweenTheEndsOfAConnectionDoublesNothing(t *testing.T) {
	t.Parallel()
	const zoneless, zoned = "10.0.0.1,web,,\n10.0.0.2,db,,\n", "10.0.0.1,web,east,\n10.0.0.2,db,west,\n"
	for name, e := range map[string]edit{
		"names that records carry": {"", zoned, loggedAt("src", "web", "db"), loggedAt("dst", "web", "db")},
		"rows that had none":       {zoneless, zoned, loggedAt("dst", "", ""), loggedAt("src", "", "")},
		"rows that lose theirs":    {zoned, zoneless, loggedAt("dst", "", ""), loggedAt("src", "", "")},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, []string{"web -> db [5432] 1000"}, markedEdges(e.serve(t).Map()))
		})
	}
}

func TestEdgesThatAnEditMayHaveDoubledAreMarked(t *testing.T) {
	t.Parallel()
	const named, doubt = "10.0.0.1,web,east,\n10.0.0.2,db,west,\n", " [5432] 1000 counts:renamed_between_ends"
	atCaller := loggedAt("src", "", "")
	atCallee := loggedAt("dst", "", "")
	fromOutside := strings.NewReplacer("10.0.0.1", "203.0.113.9").Replace
	for name, c := range map[string]struct {
		edit
		want []string
	}{
		"names that records carry": {
			edit{"", named, loggedAt("src", "nginx", "pg"), loggedAt("dst", "nginx", "pg")},
			[]string{"nginx -> pg" + doubt, "web -> db" + doubt},
		},
		"another name": {
			edit{named, "10.0.0.1,web,east,\n10.0.0.2,store,west,\n", atCallee, atCaller},
			[]string{"web -> db" + doubt, "web -> store" + doubt},
		},
		"another zone": {
			edit{named, "10.0.0.1,web,north,\n10.0.0.2,db,west,\n", atCaller, atCallee},
			[]string{"web -> db [5432] 2000 counts:renamed_between_ends"},
		},
		"a row that is removed": {
			edit{named, "10.0.0.2,db,west,\n", atCaller, atCallee},
			[]string{"10.0.0.1 -> db" + doubt, "web -> db" + doubt},
		},
		"a port of a named machine": {
			edit{named, named + "10.0.0.2:5432,orders,west,\n", atCaller, atCallee},
			[]string{"web -> db" + doubt, "web -> orders" + doubt},
		},
		"a public address": {
			edit{named, named + "203.0.113.9,partner,,\n", fromOutside(atCallee), fromOutside(atCaller)},
			[]string{"internet -> db [5432] 1000", "partner -> db" + doubt},
		},
		"an alias settles it": {
			edit{named, "10.0.0.1,web,east,\n10.0.0.2,store,west,db\n", atCallee, atCaller},
			[]string{"web -> store [5432] 1000"},
		},
		"the same end logged both": {
			edit{"", named, loggedAt("src", "nginx", "pg"), loggedAt("src", "nginx", "postgres")},
			[]string{"nginx -> pg [5432] 1000", "web -> db [5432] 1000"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.ElementsMatch(t, c.want, markedEdges(c.serve(t).Map()))
		})
	}
}
