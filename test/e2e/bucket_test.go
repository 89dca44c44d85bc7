package e2e_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

const objectsSent = `svcmap_bucket_objects_total\{.*"sent"\}`

func TestFollowingABucket(t *testing.T) {
	t.Parallel()
	seaweed := testenv.StartSeaweed(t)
	t.Run("one server", func(t *testing.T) { followAlone(t, seaweed) })
	t.Run("three members and a kill", func(t *testing.T) { followTogether(t, seaweed) })
}

func followArgs(s *testenv.Seaweed, prefix string) []string {
	return []string{"--follow", s.URL(prefix), "--follow-access-key", s.AccessKey, "--follow-secret-key", s.SecretKey, "--follow-poll", "100ms"}
}

// dayFolder is in either of AWS's layouts.
func dayFolder(hive bool, daysAgo int) string {
	day := time.Now().UTC().AddDate(0, 0, -daysAgo)
	if hive {
		return "AWSLogs/aws-account-id=123456789010/aws-service=vpcflowlogs/aws-region=eu-west-1/" + day.Format("year=2006/month=01/day=02/hour=15/")
	}
	return "AWSLogs/123456789010/vpcflowlogs/eu-west-1/" + day.Format("2006/01/02/")
}

func awaitLog(t *testing.T, server *harness.Server, text string) {
	t.Helper()
	require.Eventually(t, func() bool { return strings.Contains(server.Log(), text) }, 2*time.Minute, 50*time.Millisecond, text)
}

func followAlone(t *testing.T, seaweed *testenv.Seaweed) {
	type row struct {
		Src     string `parquet:"srcaddr"`
		Dst     string `parquet:"dstaddr"`
		SrcPort int32  `parquet:"srcport"`
		DstPort int32  `parquet:"dstport"`
		Bytes   int64  `parquet:"bytes"`
		Start   int64  `parquet:"start"`
	}
	now := time.Now().Unix()
	text := func(size int) []byte {
		return harness.Gzip(t, fmt.Appendf(nil, "srcaddr dstaddr srcport dstport bytes start\n10.0.0.1 10.0.0.2 40000 443 %d %d\n", size, now))
	}
	var columns bytes.Buffer
	require.NoError(t, parquet.Write(&columns, []row{{"10.0.0.1", "10.0.0.2", 40000, 443, 20, now}}))
	seaweed.Put("one/"+dayFolder(false, 0)+"m b+c.log.gz", text(1))
	seaweed.Put("one/"+dayFolder(true, 30)+"a.log.parquet", columns.Bytes())
	seaweed.Put("one/"+dayFolder(false, 0)+"bad.log.gz", text(5)[:25])
	seaweed.Put("one-more/"+dayFolder(false, 0)+"a.log.gz", text(7))

	server := harness.Serve(t, append(followArgs(seaweed, "one"), "--follow-secret-key", "wrong")...)
	awaitLog(t, server, "signature")
	require.Zero(t, server.Stop())
	server.Args = server.Args[:len(server.Args)-2]
	reaches := func(total uint64) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			edges := server.Map().Edges
			require.Len(c, edges, 1)
			assert.Equal(c, total, edges[0].Network.Bytes)
		}, 2*time.Minute, 100*time.Millisecond)
	}
	server.Start()
	reaches(21)
	awaitLog(t, server, "bad.log.gz")

	server.Kill()
	seaweed.Put("one/"+dayFolder(false, 0)+"a-copy.log.gz", text(1))
	server.Start()
	seaweed.Put("one/"+dayFolder(false, 1)+"late.log.gz", text(300))
	reaches(321)
	require.Equal(t, 0, server.Stop())
	server.Start()
	reaches(321)
}

func followTogether(t *testing.T, seaweed *testenv.Seaweed) {
	fleet := serverFleet(t, 7, 4000, time.Hour)
	objects := slices.Collect(slices.Chunk(fleet.lines, len(fleet.lines)/120+1))
	put := func(from, to int) {
		for i := from; i < to; i++ {
			seaweed.Put(fmt.Sprintf("many/%s%03d.log.gz", dayFolder(i%2 == 0, i%3/2), 999-i), harness.Gzip(t, fleet.body(objects[i])))
		}
	}
	args := append(followArgs(seaweed, "many"), "--inventory", fleet.inventory, "--consul", testenv.StartConsul(t).Address, "--store", testenv.StartPostgres(t).URL)
	members := []*harness.Server{harness.Serve(t, args...), harness.Serve(t, args...), harness.Serve(t, args...)}
	put(0, 60)
	for _, member := range members {
		require.Eventually(t, func() bool { return member.Metric(objectsSent) > 0 }, 2*time.Minute, 10*time.Millisecond, "each member has a share")
	}
	members[0].Kill()
	put(60, len(objects))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var graph servicemap.Map
		answer, err := members[1].Try(http.MethodGet, "/v1/graph?from=0", nil, nil)
		require.NoError(c, errors.Join(err, json.Unmarshal([]byte(answer.Body), &graph)))
		assert.NoError(c, fleet.truth.Check(&graph))
	}, 3*time.Minute, 300*time.Millisecond)
	members[0].Start()
	require.Eventually(t, func() bool { return members[0].Metric("svcmap_bucket_listed_objects_total") > 0 }, 2*time.Minute, 50*time.Millisecond)
	assert.NoError(t, fleet.truth.Check(members[0].Map()))
	assert.Less(t, members[0].Metric(objectsSent), 30.0, "what the others sent is not fetched again")
}
