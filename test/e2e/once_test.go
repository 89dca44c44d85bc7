package e2e_test

import (
	"archive/zip"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// oneByteLines returns distinct records of one byte each, so that the bytes in a map are the records that counted.
func oneByteLines(first, count int, start int64) string {
	const layout = "2 123456789010 eni-1 10.0.0.1 10.0.0.2 %d 443 6 1 1 %d %[2]d ACCEPT OK\n"
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, layout, 33000+first+i, start)
	}
	return lines.String()
}

const newYearNoon = 1767268800

func countedLines(server *harness.Server) (count int) {
	for _, e := range server.Map().Edges {
		count += int(e.Network.Bytes)
	}
	return count
}

func awaitLines(t *testing.T, server *harness.Server, want int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); countedLines(server) < want && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	require.Equal(t, want, countedLines(server))
}

func ingestContent(t *testing.T, server *harness.Server, content string) {
	t.Helper()
	result := harness.Run(t, "ingest", "--server", server.URL, harness.File(t, "flows", content))
	require.Zero(t, result.Status, result.Stderr)
}

func TestABodyCountsOnceByWhicheverWay(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t)
	post := func(body string) { server.OK(http.MethodPost, "/v1/ingest", []byte(body)) }
	posted := awsHeader + oneByteLines(0, 10, newYearNoon)
	post(posted)
	post(posted)
	ingestContent(t, server, posted)
	assert.Equal(t, 10, countedLines(server), "posted twice, and then sent")

	sent := awsHeader + oneByteLines(100, 10, newYearNoon)
	ingestContent(t, server, sent)
	post(string(harness.Gzip(t, []byte(sent))))
	assert.Equal(t, 20, countedLines(server), "sent, and then posted")

	withKeys := awsHeader + oneByteLines(200, 10, newYearNoon)
	deliver(t, server, "a", []byte(withKeys))
	deliver(t, server, "b", []byte(withKeys))
	ingestContent(t, server, withKeys)
	assert.Equal(t, 40, countedLines(server), "under two keys, and then sent")
}

func TestObjectsCountOnceSinglyAndJoined(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t)
	for round, join := range []func(records string) string{
		func(records string) string { return awsHeader + records },
		func(records string) string { return string(harness.Gzip(t, []byte(awsHeader+records))) },
		func(records string) string { return records },
	} {
		objects := make([]string, 5)
		for i := range objects {
			objects[i] = oneByteLines(1000*round+100*i, 1+7*i, newYearNoon)
			ingestContent(t, server, awsHeader+objects[i])
		}
		joined := join(objects[3]) + join(objects[0]) + join(objects[4]) + join(objects[2]) + join(objects[1])
		ingestContent(t, server, joined)
		server.OK(http.MethodPost, "/v1/ingest", []byte(join(objects[1])+join(objects[4])))
		assert.Equal(t, 75*(round+1), countedLines(server))
	}
}

func TestOverlappingBodiesCountOnceOnAnyMember(t *testing.T) {
	t.Parallel()
	args := []string{"--consul", testenv.StartConsul(t).Address, "--store", testenv.StartPostgres(t).URL}
	members := []*harness.Server{harness.Serve(t, args...), harness.Serve(t, args...)}
	a := awsHeader + oneByteLines(0, 20, newYearNoon)
	b := awsHeader + oneByteLines(100, 20_000, newYearNoon)
	var posts sync.WaitGroup
	for i, body := range []string{a, a, b, a + b, b + a, b} {
		posts.Go(func() { deliver(t, members[i%2], "", []byte(body)) })
	}
	posts.Wait()
	assert.Equal(t, 20_020, countedLines(members[0]))
}

func TestRecordsThatWereTooOldCountOnceTheyAreKept(t *testing.T) {
	t.Parallel()
	now := time.Now()
	both := func(first int) string {
		old := oneByteLines(first, 3, now.AddDate(0, 0, -100).Unix())
		return old + oneByteLines(first+10, 9000, now.Add(-time.Hour).Unix())
	}
	folder := filepath.Dir(harness.File(t, "followed", both(0)))
	server := harness.Serve(t, "--follow", folder, "--retention", "30d")
	ingestContent(t, server, both(10_000))
	awaitLines(t, server, 18_000)

	require.Zero(t, server.Stop())
	server.Args = append(server.Args, "--retention", "200d")
	server.Start()
	awaitLines(t, server, 18_003)
	for range 2 {
		ingestContent(t, server, both(10_000))
		assert.Equal(t, 18_006, countedLines(server))
	}
}

// The sample is a store in which the first release had taken what formatOneInputs returns.
func TestWhatFormatOneStoredIsNotCountedAgain(t *testing.T) {
	t.Parallel()
	sample, err := zip.OpenReader("testdata/sent-in-format-1.zip")
	require.NoError(t, err)
	defer sample.Close()
	data := t.TempDir()
	require.NoError(t, os.CopyFS(data, sample))
	server := harness.Serve(t, "--data", data)
	file, document, withKey := formatOneInputs()
	require.Equal(t, 311, countedLines(server))

	ingestContent(t, server, file)
	ingestContent(t, server, document)
	server.OK(http.MethodPost, "/v1/ingest", []byte(file))
	deliver(t, server, "first", []byte(withKey))
	assert.Equal(t, 311, countedLines(server))

	lines := slices.Collect(strings.Lines(file))
	for range 2 {
		ingestContent(t, server, file+oneByteLines(500, 20, newYearNoon))
		ingestContent(t, server, strings.Join(lines[:200], "")+oneByteLines(600, 4, newYearNoon))
		assert.Equal(t, 335, countedLines(server), "one has grown, and one parts from it")
	}
	ingestContent(t, server, awsHeader+oneByteLines(700, 5, newYearNoon)+file)
	assert.Equal(t, 340, countedLines(server), "joined to a new one")
}

func formatOneInputs() (file, document, withKey string) {
	event := strings.TrimSpace(oneByteLines(300, 1, newYearNoon))
	document = fmt.Sprintf(`{"logEvents":[{"timestamp":1767268800000,"message":%q}]}`, event)
	return awsHeader + oneByteLines(0, 300, newYearNoon), document, oneByteLines(400, 10, newYearNoon)
}
