package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

func TestOneMemberFollowsEachStream(t *testing.T) {
	t.Parallel()
	const streams = 6
	var available, open atomic.Int64
	began := time.Now().Add(-time.Hour).Unix()
	sender := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		const event = "id: %d\n" + `data: {"time":%d,"metrics":[{"name":"ipc.client.call","labels":{"nf.app":%q,"ipc.server.app":"cart"},"value":%d}]}` + "\n\n"
		open.Add(1)
		defer open.Add(-1)
		w.Header().Set("Content-Type", "text/event-stream")
		for id, _ := strconv.ParseInt(in.Header.Get("Last-Event-ID"), 10, 64); in.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			if id < available.Load() {
				id++
				fmt.Fprintf(w, event, id, began+60*id, in.URL.Path[1:], 1000+10*id)
			}
			_ = http.NewResponseController(w).Flush()
		}
	}))
	t.Cleanup(sender.Close)
	args := []string{"--consul", testenv.StartConsul(t).Address, "--store", testenv.StartPostgres(t).URL}
	for i := range streams {
		args = append(args, "--sse", fmt.Sprint(sender.URL, "/web", i))
	}
	awaitAll := func(member *harness.Server) {
		want := map[string]string{}
		for i := range streams {
			want[fmt.Sprint("web", i, ">cart")] = fmt.Sprint(10*(available.Load()-1), "/0")
		}
		require.Eventually(t, func() bool {
			answer, err := member.Try(http.MethodPost, "/v1/ingest/settle", nil, nil)
			return err == nil && answer.Status == http.StatusOK && open.Load() == streams
		}, time.Minute, 50*time.Millisecond)
		awaitIPC(t, member, want)
	}
	first := harness.Serve(t, args...)
	second := harness.Serve(t, args...)
	available.Store(12)
	awaitAll(second)

	available.Store(40)
	time.Sleep(300 * time.Millisecond)
	first.Kill()
	require.Eventually(t, func() bool { return second.Metric("svcmap_cluster_members") == 1 }, time.Minute, 50*time.Millisecond)
	awaitAll(second)
}
