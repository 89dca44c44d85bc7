//go:build unix

package lanes

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/svcmap/svcmap/test/testenv"
)

// Bucket is a cold tier that can be made to seem down or hung.
type Bucket struct {
	*testenv.Gate
	server *testenv.Seaweed
	prefix string
}

// NewBucket takes a prefix of a server for one site.
func NewBucket(t testing.TB, server *testenv.Seaweed, prefix string) *Bucket {
	gate := testenv.StartGate(t, strings.TrimPrefix(server.Endpoint, "http://"))
	return &Bucket{Gate: gate, server: server, prefix: prefix}
}

// Args make a server move what is over two days old to the bucket at once.
func (b *Bucket) Args() []string {
	url := strings.Replace(b.server.URL(b.prefix), b.server.Endpoint, "http://"+b.Address, 1)
	return []string{
		"--retention", "5m=13mo", "--compact-after", "1s", "--cold-after", "2d",
		"--blobs", url, "--blobs-access-key", b.server.AccessKey, "--blobs-secret-key", b.server.SecretKey,
	}
}

// Cool sends a call of long ago, and returns its time once nothing but the bucket has its window.
func (s *Site) Cool(bucket *Bucket, call Call) time.Time {
	s.t.Helper()
	old := s.Recent.AddDate(0, 0, -10)
	s.Send(call, old)
	s.Await("the old window to be cold", func() error {
		options := minio.ListObjectsOptions{Prefix: bucket.prefix + "/cold/", Recursive: true}
		stored := false
		for object := range bucket.server.Client.ListObjects(s.t.Context(), bucket.server.Bucket, options) {
			stored = stored || object.Err == nil
		}
		if !stored || s.Metric("svcmap_cooling_periods") > 0 {
			return errors.New("it is not")
		}
		return nil
	})
	s.Stop() // which empties the cache of cold files
	s.Start()
	return old
}
