package blobs

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// NewS3 opens nothing and reads no credentials, so any URL is safe here.
func FuzzBucketURL(f *testing.F) {
	f.Add("s3://logs//a/b/?region=eu-west-1&endpoint=http://127.0.0.1:1")
	f.Add("s3://logs?endpoint=http://127.0.0.1:1;region=a")
	f.Add("s3://logs?endpoint=")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := NewS3(Bucket{URL: text, AccessKey: "a", SecretKey: "b"})
		if err != nil {
			return
		}
		require.NotEmpty(t, s.bucket)
		require.True(t, s.prefix == "" || !strings.HasPrefix(s.prefix, "/") && strings.HasSuffix(s.prefix, "/"), s.prefix)
		_, query, _ := strings.Cut(strings.Split(text, "#")[0], "?")
		if strings.Contains("&"+query, "&endpoint=") && !strings.Contains(text, "amazonaws") {
			require.NotContains(t, s.client.EndpointURL().Host, "amazonaws", "the endpoint was passed over")
		}
	})
}
