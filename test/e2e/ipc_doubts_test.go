package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

func TestARangeThatEndsInAGapIsMarked(t *testing.T) {
	t.Parallel()
	steady := strings.Replace(byNewName, `instance="a"`, `instance="steady"`, 1)
	server := harness.Serve(t, keepForever)
	ingestSettled(server, everyMinute(byNewName, 0, 4), everyMinute(byNewName, 120, 124))
	assert.Equal(t, "0±1160", requestsBetween(t, server, 30, 60), "the caller is silent")

	ingestSettled(server, everyMinute(steady, 0, 124))
	assert.Equal(t, "80±0", requestsBetween(t, server, 0, 5))
	assert.Equal(t, "630±1160", requestsBetween(t, server, 0, 60))
	assert.Equal(t, "300±1160", requestsBetween(t, server, 30, 60))
	assert.Equal(t, "2480±0", requestsBetween(t, server, 0, 125))

	for _, to := range []int{15, 125} {
		var history servicemap.History
		answer := askMinutes(t, server, 0, to, "history", "shop/web", "shop/cart", "--format=json")
		require.NoError(t, json.Unmarshal([]byte(answer), &history))
		assert.Equal(t, "80±0", withDoubt(history.Points[0].IPC))
		assert.Equal(t, "50±1160", withDoubt(history.Points[1].IPC))
		assert.Equal(t, "50±1160", withDoubt(history.Points[2].IPC))
	}
}

func TestTheEndsOfGapsCountTowardsTheLimitOfAQuery(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, keepForever, "--max-query-read=1")
	// With a flow nearby, an answer could do without the metrics. The range itself holds nothing to read.
	const header = "srcaddr,dstaddr,srcport,dstport,bytes,start\n"
	flow := fmt.Appendf([]byte(header), "10.0.0.1,10.0.0.2,40000,443,1,%d\n", minuteAt(0))
	for _, input := range [][]byte{flow, everyMinute(byNewName, 0, 4), everyMinute(byNewName, 120, 124)} {
		server.OK(http.MethodPost, "/v1/ingest", input)
		server.OK(http.MethodPost, "/v1/ingest/settle", nil)
	}
	refused := harness.Run(t, "graph", "--server", server.URL,
		fmt.Sprint("--from=", minuteAt(10)), fmt.Sprint("--to=", minuteAt(15)))
	assert.Equal(t, 2, refused.Status)
	assert.Contains(t, refused.Stderr, "--max-query-read")
}

func TestAShortGapIsMarkedToo(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, keepForever)
	ingestSettled(server, everyMinute(byNewName, 0, 4), everyMinute(byNewName, 15, 19))
	assert.Equal(t, "40±110", requestsBetween(t, server, 0, 15))
	assert.Equal(t, "150±110", requestsBetween(t, server, 15, 20))
	assert.Equal(t, "190±0", requestsBetween(t, server, 0, 20))
}

func TestCopiesThatAllHaveAGapCountOnce(t *testing.T) {
	t.Parallel()
	replica := func(name string) string {
		return strings.Replace(byNewName, "{", fmt.Sprintf("{prometheus_replica=%q,", name), 1)
	}
	inputs := [][]byte{
		everyMinute(replica("x"), 0, 2), everyMinute(replica("x"), 60, 69),
		everyMinute(replica("y"), 0, 4), everyMinute(replica("y"), 65, 69),
	}
	for range 2 {
		server := harness.Serve(t, keepForever)
		ingestSettled(server, inputs...)
		assert.Equal(t, "690±0", requestsBetween(t, server, 0, 70))
		slices.Reverse(inputs)
	}
}

func TestAPauseBetweenTwoConventionsIsMarked(t *testing.T) {
	t.Parallel()
	rolledBack := strings.Replace(byNewName, `instance="a"`, `instance="c"`, 1)
	server := harness.Serve(t, keepForever)
	ingestSettled(server,
		everyMinute(byNewName, 0, 19), everyMinute(byOldName, 20, 39), everyMinute(rolledBack, 40, 59))
	assert.Equal(t, "380±190", requestsBetween(t, server, 0, 60))
}
