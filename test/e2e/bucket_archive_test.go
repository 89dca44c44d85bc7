package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

// archiveBucket answers as S3 does for one object of each archive class. SeaweedFS has no such classes.
type archiveBucket struct {
	restored       atomic.Bool
	fetches, heads atomic.Int64
}

var archiveClasses = []string{"DEEP_ARCHIVE", "GLACIER", "INTELLIGENT_TIERING"}

func (b *archiveBucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("list-type") {
		var listing string
		for _, class := range archiveClasses {
			listing += fmt.Sprintf("<Contents><Key>%s</Key><ETag>1</ETag><Size>90</Size></Contents>", class)
		}
		_, _ = io.WriteString(w, "<ListBucketResult>"+listing+"</ListBucketResult>")
		return
	}
	class := strings.TrimPrefix(r.URL.Path, "/logs/")
	content := oneByteLines(len(class), 1, newYearNoon)
	restored := b.restored.Load()
	if r.Method == http.MethodHead {
		b.heads.Add(1)
	} else {
		b.fetches.Add(1)
	}
	if r.Method != http.MethodHead && !restored {
		http.Error(w, "<Error><Code>InvalidObjectState</Code></Error>", http.StatusForbidden)
		return
	}
	w.Header().Set("Last-Modified", time.Unix(newYearNoon, 0).UTC().Format(http.TimeFormat))
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	w.Header().Set("X-Amz-Storage-Class", class)
	switch tiered := class == "INTELLIGENT_TIERING"; {
	case tiered && !restored:
		w.Header().Set("X-Amz-Archive-Status", "ARCHIVE_ACCESS")
	case !tiered && restored:
		w.Header().Set("X-Amz-Restore", `ongoing-request="false", expiry-date="Fri, 21 Dec 2040 00:00:00 GMT"`)
	}
	_, _ = io.WriteString(w, content)
}

func TestArchivedObjectsWaitUntilTheyAreRestored(t *testing.T) {
	t.Parallel()
	bucket := &archiveBucket{}
	s3 := httptest.NewServer(bucket)
	t.Cleanup(s3.Close)
	server := harness.Serve(t, "--follow", "s3://logs?region=eu-west-1&endpoint="+s3.URL,
		"--follow-access-key", "key", "--follow-secret-key", "secret", "--follow-poll", "10ms")
	require.Eventually(t, func() bool { return bucket.heads.Load() >= 6 }, time.Minute, 10*time.Millisecond)
	assert.EqualValues(t, 3, server.Metric("svcmap_bucket_archived_objects"))
	assert.Zero(t, server.Metric("svcmap_bucket_failures_total"))
	assert.Equal(t, 1, strings.Count(server.Log(), "objects are archived"))

	require.Zero(t, server.Stop())
	before := bucket.heads.Load()
	server.Start()
	require.Eventually(t, func() bool { return bucket.heads.Load() > before }, 2*time.Minute, 10*time.Millisecond)
	assert.EqualValues(t, 3, bucket.fetches.Load())

	bucket.restored.Store(true)
	awaitLines(t, server, 3)
	assert.EqualValues(t, 6, bucket.fetches.Load())
}
