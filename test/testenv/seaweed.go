package testenv

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/require"
)

const seaweedRegion = "us-east-1"

// Seaweed is SeaweedFS's S3 server on loopback, with one bucket.
type Seaweed struct {
	// Endpoint is the server's URL, with its scheme.
	Endpoint                     string
	Bucket, AccessKey, SecretKey string
	Client                       *minio.Client

	t testing.TB
}

// StartSeaweed returns once the bucket takes objects, and stops the server when the test ends.
func StartSeaweed(t testing.TB) *Seaweed {
	t.Helper()
	program := Require(t, "weed")
	port := FreePort(t)
	address := loopback(port)
	s := &Seaweed{Endpoint: "http://" + address, Bucket: "test", AccessKey: "key", SecretKey: "secret", t: t}
	// Each part serves gRPC on its port plus 10000, the twin that FreePort reserves with it.
	command := exec.Command(program, "server", "-dir", t.TempDir(), "-ip", "127.0.0.1", "-ip.bind", "127.0.0.1",
		"-master.port", fmt.Sprint(FreePort(t)), "-master.volumeSizeLimitMB", "64",
		"-master.peers=none", "-master.telemetry=false",
		"-volume.port", fmt.Sprint(FreePort(t)), "-volume.max", "32",
		"-volume.minFreeSpace=0", // by default it takes nothing on a disk that is 99% full
		"-filer.port", fmt.Sprint(FreePort(t)),
		"-s3", "-s3.port", fmt.Sprint(port), "-s3.port.iceberg=0")
	command.Dir = t.TempDir()
	command.Env = []string{"AWS_ACCESS_KEY_ID=" + s.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s.SecretKey}
	process := StartProcess(t, command)

	var err error
	s.Client, err = minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(s.AccessKey, s.SecretKey, ""), Region: seaweedRegion, MaxRetries: 1})
	require.NoError(t, err)
	Await(t, s.takesObjects, process)
	return s
}

func (s *Seaweed) takesObjects() bool {
	ctx, cancel := context.WithTimeout(s.t.Context(), 30*time.Second)
	defer cancel()
	_ = s.Client.MakeBucket(ctx, s.Bucket, minio.MakeBucketOptions{}) // An earlier try may have made it.
	return s.put(ctx, "probe", []byte("probe")) == nil && s.Client.RemoveObject(ctx, s.Bucket, "probe", minio.RemoveObjectOptions{}) == nil
}

// URL names a prefix of the bucket, as svcmap's flags take it.
func (s *Seaweed) URL(prefix string) string {
	return fmt.Sprintf("s3://%s/%s?region=%s&endpoint=%s", s.Bucket, prefix, seaweedRegion, s.Endpoint)
}

// Put stores an object.
func (s *Seaweed) Put(key string, content []byte) {
	s.t.Helper()
	require.NoError(s.t, s.put(s.t.Context(), key, content))
}

func (s *Seaweed) put(ctx context.Context, key string, content []byte) error {
	_, err := s.Client.PutObject(ctx, s.Bucket, key, bytes.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
	return err
}
