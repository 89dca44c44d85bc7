package blobs_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/test/testenv"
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
	entries, err := store.Entries(t.Context(), "s/d=3/", "z")
	require.NoError(t, err)
	assert.Equal(t, []blobs.Entry{{Name: names[3], Size: 7}, {Name: names[4], Size: 9}}, entries)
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

func TestS3(t *testing.T) {
	seaweed := testenv.StartSeaweed(t)
	store, err := blobs.NewS3(blobs.Bucket{URL: seaweed.URL("some/prefix/"), AccessKey: seaweed.AccessKey, SecretKey: seaweed.SecretKey})
	require.NoError(t, err)
	conform(t, store)
}

func TestABucketIsDescribedInFull(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a description asks nothing") }))
	defer server.Close()
	at := "?endpoint=" + server.URL
	for url, want := range map[string]string{
		"gs://b" + at:                                        "s3://BUCKET",
		"s3://key:secret@b" + at:                             "s3://BUCKET",
		"s3://b" + at + "&regoin=x":                          "regoin",
		"s3://b" + at:                                        "secret key",
		"s3://b" + at + "&credentials=any":                   "not one of environment, profile, role",
		"s3://b" + at + "&profile=x":                         "needs credentials=profile",
		"s3://b?endpoint=" + server.Listener.Addr().String(): "http://",
	} {
		_, err := blobs.NewS3(blobs.Bucket{URL: url})
		assert.ErrorContains(t, err, want, url)
	}
}
