package api_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

// failures is requests of a caller in which its one call failed, with an error's text.
type failures struct {
	caller, callee  string
	fatal, survived int
	text            string
}

func (s *server) traceFailures(all ...failures) {
	s.t.Helper()
	var spans []string
	for _, f := range all {
		for i := range f.fatal + f.survived {
			s.traced++
			add := func(id int, kind, service, rest string) {
				const span = `{"traceId":"%016x","id":"%016x","timestamp":%d,"duration":1000,"kind":%q,"localEndpoint":{"serviceName":%q}%s}`
				spans = append(spans, fmt.Sprintf(span, s.traced, id, minute(1).UnixMicro(), kind, service, rest))
			}
			const failed = `,"tags":{"error":"true"}`
			if i < f.fatal {
				add(1, "SERVER", f.caller, failed)
			} else {
				add(1, "SERVER", f.caller, "")
			}
			if f.text != "" {
				add(2, "CLIENT", f.caller, fmt.Sprintf(`,"parentId":"0000000000000001","tags":{"error":%q,"peer.service":%q}`, f.text, f.callee))
				continue
			}
			add(2, "CLIENT", f.caller, `,"parentId":"0000000000000001"`+failed)
			add(3, "SERVER", f.callee, `,"parentId":"0000000000000002"`+failed)
		}
	}
	s.sendSpans(spans)
}

// table writes an answer as the CLI does.
func table[T any](t *testing.T, write func(io.Writer, *T) error, answer *T) string {
	return string(harness.Bytes(t, func(w io.Writer) error { return write(w, answer) }))
}

func dependences(radius *servicemap.BlastRadius) map[string]string {
	spelled := map[string]string{}
	for _, node := range radius.Affected {
		spelled[node.ID] = string(node.Dependence)
		if e := node.Evidence; e != nil {
			spelled[node.ID] += fmt.Sprintf(" %s>%s %d/%d", e.Source, e.Target, e.Fatal, e.Survived)
		}
	}
	return spelled
}

func TestABlastRadiusTellsHardFromSurvived(t *testing.T) {
	s := serve(t, inventory, api.Limits{})
	s.traceFailures(
		failures{caller: "hard", callee: "db", fatal: 10},
		failures{caller: "above-hard", callee: "hard", fatal: 12, survived: 60},
		failures{caller: "shielded", callee: "hard", survived: 25},
		failures{caller: "soft", callee: "db", fatal: 1, survived: 60},
		failures{caller: "above-soft", callee: "soft", fatal: 30},
		failures{caller: "soft", callee: "above-soft", fatal: 30},
		failures{caller: "few", callee: "db", fatal: 3},
		failures{caller: "lucky", callee: "db", survived: 19},
		failures{caller: "above-few", callee: "few", fatal: 30},
		failures{caller: "both", callee: "db", survived: 30},
		failures{caller: "both", callee: "above-hard", fatal: 30},
		failures{caller: "web", callee: "db", survived: 30},
	)
	// Only flows show web's second path.
	s.ingest("files", call(1, web, payA, 1)+call(1, payA, db, 1))
	radius := get[servicemap.BlastRadius](s, "/v1/services/db/blast-radius")
	want := map[string]string{
		"hard": "hard hard>db 10/0", "above-hard": "hard above-hard>hard 12/60", "both": "hard both>above-hard 30/0",
		"shielded": "survived shielded>hard 0/25", "soft": "survived soft>db 1/60", "above-soft": "survived soft>db 1/60",
		"few": "unknown few>db 3/0", "above-few": "unknown few>db 3/0", "lucky": "unknown lucky>db 0/19",
		"web": "unknown", "pay": "unknown",
	}
	require.Equal(t, want, dependences(radius))
	assert.Equal(t, want, dependences(get[servicemap.BlastRadius](s, "/v1/services/db/blast-radius?skip_traces=true&depth=9")))
	text := table(t, render.BlastRadius, radius)
	assert.Contains(t, text, "By traced failures: 3 hard, 3 survived, 5 unknown.")
	assert.Regexp(t, `above-soft +2 .*survived +soft -> db: 1 fatal, 60 survived`, text)

	near := get[servicemap.BlastRadius](s, "/v1/services/db/blast-radius?depth=1")
	assert.Equal(t, "unknown", dependences(near)["both"], "its hard path is longer than the depth")
	assert.Equal(t, []int{1, 0}, []int{near.Hard, near.Survived})
	assert.Contains(t, strings.Join(near.Notes, " "), "a longer path may pass them on")

	s.store.broken.Store(new("network_links"))
	s.forget()
	partial := get[servicemap.BlastRadius](s, "/v1/services/db/blast-radius")
	assert.Equal(t, []int{3, 0}, []int{partial.Hard, partial.Survived}, "the layer that failed has web's other path")
}

func TestExplainTellsDependenceEndpointsAndKindsOfError(t *testing.T) {
	s := serve(t, inventory, api.Limits{})
	s.traceFailures(
		failures{caller: "web", callee: "pay", fatal: 4},
		failures{caller: "web", callee: "pay", fatal: 5, text: "dial tcp: connection refused"},
		failures{caller: "web", callee: "pay", fatal: 3, text: "context deadline exceeded"},
		failures{caller: "web", callee: "mail", survived: 20},
		failures{caller: "web", callee: "db", survived: 2},
	)
	s.trace(requests{1, "web", "pay", "/charge", 20, 0, 0}, requests{1, "web", "pay", "/refund", 8, 2, 0}, requests{1, "pay", "db", "/", 5, 0, 0})
	explain := func(source, target string) string {
		return table(t, render.Explanation, get[servicemap.Explanation](s, "/v1/explain?source="+source+"&target="+target))
	}
	text := explain("web", "pay")
	assert.Contains(t, text, "40, of which 14 failed (5 refused, 3 timed out, 6 by status).")
	assert.Contains(t, text, "web fails when pay does: of the calls that failed for good, 12 failed the request that made them and 0 did not.")
	assert.Regexp(t, `ENDPOINT +TRACED +TRACED ERRORS\n.*/charge +20\n.*/refund +8 +2 \(25%\)\n\(others\) +12 +12 \(100%\)`, text)
	assert.Contains(t, explain("web", "mail"), "web survives failures of mail")
	assert.Contains(t, explain("web", "db"), "cannot tell yet")
	assert.Contains(t, explain("pay", "db"), "No trace in this range shows whether")
	assert.Contains(t, table(t, render.Callers, get[servicemap.Map](s, "/v1/services/pay/callers")), "14 (35%: 5 refused, 3 timed out, 6 by status)")
}
