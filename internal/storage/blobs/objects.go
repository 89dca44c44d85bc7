package blobs

import (
	"context"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/minio/minio-go/v7"
)

// ErrArchived is for an object that must be restored before it can be read.
var ErrArchived = errors.New("the object is archived")

// Object is a file that someone else has put in a bucket, or a folder of them.
type Object struct {
	// Key counts from the bucket's root. That of a folder ends in a slash.
	Key  string
	ETag string
	Size int64
}

// IsFolder reports whether the key is a prefix of others.
func (o Object) IsFolder() bool { return strings.HasSuffix(o.Key, "/") }

// Root is the key of the folder that the bucket's URL names.
func (s *S3) Root() string { return s.prefix }

// Host is that of the endpoint. Buckets at two of them may have one name.
func (s *S3) Host() string { return s.client.EndpointURL().Host }

// URL names a key for people.
func (s *S3) URL(key string) string { return "s3://" + s.bucket + "/" + key }

// Objects yields what is directly in a folder or, if deep, every object below it. An error comes last.
func (s *S3) Objects(ctx context.Context, folder string, deep bool) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		for info := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: folder, Recursive: deep, FetchOwner: new(false)}) {
			if !yield(Object{Key: info.Key, ETag: info.ETag, Size: info.Size}, info.Err) || info.Err != nil {
				return
			}
		}
		if ctx.Err() != nil { // the library may end a listing early without a word
			yield(Object{}, ctx.Err())
		}
	}
}

// Download copies an object as it is stored. It fails if the connection ends early.
func (s *S3) Download(ctx context.Context, key string, to io.Writer) error {
	body, _, _, err := minio.Core{Client: s.client}.GetObject(ctx, s.bucket, key, minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.InvalidObjectState {
		return ErrArchived
	}
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(to, body)
	return err
}

// IsArchived reports whether Download would fail with ErrArchived, without fetching anything.
func (s *S3) IsArchived(ctx context.Context, key string) (bool, error) {
	info, err := s.client.StatObject(ctx, s.bucket, key, minio.StatObjectOptions{})
	if err != nil {
		return false, err
	}
	if info.Restore != nil {
		return info.Restore.OngoingRestore, nil
	}
	// Intelligent-Tiering keeps its class, and names the archive tier in a header of its own.
	class := info.Headers.Get("X-Amz-Storage-Class")
	return class == "GLACIER" || class == "DEEP_ARCHIVE" || info.Headers.Get("X-Amz-Archive-Status") != "", nil
}
