package server

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/svcmap/svcmap/actors/spans"
	"github.com/svcmap/svcmap/internal/storage/blobs"
)

// DefaultArchiveEvery is how often spans are written to Parquet.
const DefaultArchiveEvery = time.Minute

// namedBlobs returns the blob store that is configured, or nil.
func (c Config) namedBlobs() (blobs.Store, error) {
	switch {
	case strings.Contains(c.Blobs.URL, "://"):
		bucket, err := blobs.NewS3(c.Blobs)
		if err != nil {
			return nil, fmt.Errorf("--blobs: %w", err)
		}
		return bucket, nil
	case c.Blobs.URL != "" && c.clustered():
		return nil, fmt.Errorf("--blobs %s is a folder, which the members of a cluster cannot share; name a bucket or nothing", c.Blobs.URL)
	case c.Blobs.URL != "":
		return blobs.Folder(c.Blobs.URL), nil
	case len(c.Stores) == 0:
		return blobs.Folder(filepath.Join(c.DataDir, "blobs")), nil
	}
	return nil, nil
}

// blobsPlace says where the blobs are, in the same words at each start.
func (c Config) blobsPlace() string {
	switch {
	case c.Blobs.URL == "" && len(c.Stores) == 0:
		return "in --data"
	case c.Blobs.URL == "":
		return "in --store"
	case strings.Contains(c.Blobs.URL, "://"):
		return "at " + c.Blobs.URL
	}
	absolute, _ := filepath.Abs(c.Blobs.URL) // empty if there is no working folder
	return "at " + cmp.Or(absolute, c.Blobs.URL)
}

// openBlobs comes before the pipeline, so that its stop finds all that the pipeline settled as it stopped.
func (s *Server) openBlobs(context.Context) (_ stop, err error) {
	if s.blobs, err = s.config.namedBlobs(); s.blobs == nil {
		s.blobs = blobs.InStore{Store: s.store}
	}
	return func(ctx context.Context) error {
		if s.pipeline != nil && !s.config.clustered() {
			s.archive(ctx, true)
		}
		return nil
	}, err
}

func (s *Server) archiveSpans(context.Context) (stop, error) {
	return s.every(cmp.Or(s.config.ArchiveEvery, DefaultArchiveEvery), func(ctx context.Context) { s.archive(ctx, false) }), nil
}

// archive only warns of a failure, because the spans stay in the store and queries read them there.
func (s *Server) archive(ctx context.Context, everyShard bool) {
	if err := spans.WriteArchive(ctx, s.pipeline.Env, everyShard); err != nil && ctx.Err() == nil {
		s.config.Logger.Warn("spans are not yet in Parquet; trying again later", "error", err)
	}
}
