package blobs_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/blobs"
	"github.com/svcmap/svcmap/internal/testenv"
	"github.com/svcmap/svcmap/sinks/memory"
)

func conform(t *testing.T, store blobs.Store) {
	list := func(from, to string) []string {
		names, err := store.List(t.Context(), from, to)
		require.NoError(t, err)
		return names
	}
	assert.Empty(t, list("a", "z"))
	names := []string{"s/d=1/a", "s/d=2/a", "s/d=2/b", "s/d=3/a", "s_x/d=2/a"}
	for _, name := range names {
		require.NoError(t, store.Put(t.Context(), name, []byte("old")))
		require.NoError(t, store.Put(t.Context(), name, []byte(name)))
	}
	assert.Equal(t, names, list("a", "z"))
	assert.Equal(t, names[1:3], list("s/d=2/", "s/d=3/"))
	assert.Equal(t, names[2:3], list("s/d=2/b", "s/d=3/a"))
	content, err := store.Get(t.Context(), names[1])
	require.NoError(t, err)
	assert.Equal(t, names[1], string(content))

	for range 2 {
		require.NoError(t, store.Delete(t.Context(), names[0]))
	}
	_, err = store.Get(t.Context(), names[0])
	assert.ErrorIs(t, err, blobs.ErrNotFound)
	assert.Equal(t, names[1:], list("a", "z"))
}

func TestFolder(t *testing.T)  { conform(t, blobs.Folder(filepath.Join(t.TempDir(), "new"))) }
func TestInStore(t *testing.T) { conform(t, blobs.InStore{Store: memory.New()}) }

// TestS3 needs SeaweedFS. It is not required in CI, since Debian has no package of it.
func TestS3(t *testing.T) {
	weed, err := exec.LookPath("weed")
	if err != nil {
		t.Skip("SeaweedFS's weed is not installed")
	}
	endpoint := startSeaweed(t, weed)
	client, err := minio.New(endpoint, &minio.Options{Creds: credentials.NewStaticV4("key", "secret", ""), Region: "us-east-1"})
	require.NoError(t, err)
	require.NoError(t, client.MakeBucket(t.Context(), "spans", minio.MakeBucketOptions{}))
	store, err := blobs.NewS3(blobs.Bucket{URL: "s3://spans/some/prefix/?region=us-east-1&endpoint=http://" + endpoint, AccessKey: "key", SecretKey: "secret"})
	require.NoError(t, err)
	conform(t, store)
}

func startSeaweed(t *testing.T, weed string) (endpoint string) {
	port := testenv.FreePort(t)
	args := []string{"server", "-dir", t.TempDir(), "-ip", "127.0.0.1", "-ip.bind", "127.0.0.1", "-master.volumeSizeLimitMB", "8", "-s3", "-s3.port", fmt.Sprint(port)}
	for _, name := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, "-"+name, fmt.Sprint(testenv.FreePort(t)))
	}
	cmd := exec.Command(weed, append(args, "-s3.port.iceberg=0", "-master.telemetry=false")...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"AWS_ACCESS_KEY_ID=key", "AWS_SECRET_ACCESS_KEY=secret"}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGKILL)
		_ = cmd.Wait()
	})
	endpoint = fmt.Sprint("127.0.0.1:", port)
	require.Eventually(t, func() bool {
		response, err := http.Get("http://" + endpoint + "/status")
		return err == nil && response.Body.Close() == nil
	}, time.Minute, 100*time.Millisecond)
	return endpoint
}

func TestABucketIsDescribedInFull(t *testing.T) {
	for url, want := range map[string]string{
		"gs://b": "s3://BUCKET", "s3://key:secret@b": "s3://BUCKET", "s3://b?regoin=x": "regoin", "s3://b?endpoint=host:1": "http://", "s3://b": "secret key",
	} {
		_, err := blobs.NewS3(blobs.Bucket{URL: url})
		assert.ErrorContains(t, err, want, url)
	}
}
