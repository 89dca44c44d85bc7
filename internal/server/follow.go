package server

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/feeds/follow"
	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/storage/blobs"
)

// The defaults of FollowConfig.
const (
	DefaultFollowPoll = time.Minute
	// DefaultFollowDays is just within 13 months.
	DefaultFollowDays = 390
)

const (
	shortestFollowPoll, longestFollowPoll = 10 * time.Millisecond, 24 * time.Hour
	mostFollowDays                        = 3660
)

// FollowConfig says how buckets are followed. Zero values take the defaults.
type FollowConfig struct {
	// AccessKey and SecretKey are for the buckets whose URLs name no other credentials.
	AccessKey, SecretKey string
	Poll                 time.Duration
	Days                 int
}

// followed parts what --follow names into folders and buckets.
func (c Config) followed() (folders []string, buckets []*blobs.S3, err error) {
	switch f := c.Following; {
	case f.Poll != 0 && (f.Poll < shortestFollowPoll || f.Poll > longestFollowPoll):
		return nil, nil, fmt.Errorf("--follow-poll must be from %s to %s", shortestFollowPoll, longestFollowPoll)
	case f.Days < 0 || f.Days > mostFollowDays:
		return nil, nil, fmt.Errorf("--follow-days must be from 1 to %d", mostFollowDays)
	}
	for _, place := range c.Follow {
		if !strings.Contains(place, "://") {
			folders = append(folders, place)
			continue
		}
		bucket, err := blobs.NewS3(blobs.Bucket{URL: place, AccessKey: c.Following.AccessKey, SecretKey: c.Following.SecretKey})
		if err != nil {
			return nil, nil, fmt.Errorf("--follow: %w", err)
		}
		buckets = append(buckets, bucket)
	}
	return folders, buckets, nil
}

func (s *Server) followFolders(context.Context) (stop, error) {
	folders, buckets, err := s.config.followed()
	if err != nil || len(s.config.Follow) == 0 {
		return nothingToStop, err
	}
	if _, err := readers.Files(folders); len(folders) > 0 && err != nil {
		return nil, fmt.Errorf("--follow: %w", err)
	}
	metrics := follow.NewBucketMetrics(s.metrics)
	return s.background("follow", s.rewinds.restarting(func(ctx context.Context) error {
		if !s.awaitUpgrade(ctx) {
			return nil
		}
		group, ctx := errgroup.WithContext(ctx)
		for _, bucket := range buckets {
			group.Go(func() error { return s.follower(bucket, metrics).Run(ctx) })
		}
		if len(folders) > 0 {
			follower := &follow.Folders{Sender: s.sender("folder"), Paths: folders}
			group.Go(func() error { return follower.Run(ctx) })
		}
		return group.Wait()
	})), nil
}

// awaitUpgrade reports whether the last member of the first release has gone before the context ended. Those members
// do not know what this version has stored of a file, and would count it again.
func (s *Server) awaitUpgrade(ctx context.Context) bool {
	const lookEvery = 200 * time.Millisecond
	member := s.pipeline.Env.Member
	if member.FirstReleaseRemains() {
		s.config.Logger.Info("--follow begins when all members are upgraded")
	}
	for member.FirstReleaseRemains() {
		if !pause.For(ctx, lookEvery) {
			return false
		}
	}
	return true
}

func (s *Server) sender(feed string) *upload.Sender {
	return &upload.Sender{To: s.receiver.Local(feed), Options: s.config.Input, Logger: s.config.Logger}
}

func (s *Server) follower(bucket *blobs.S3, metrics *follow.BucketMetrics) *follow.BucketFollower {
	follower := &follow.BucketFollower{
		Bucket: bucket, Sender: s.sender("s3"), Store: s.store, Metrics: metrics, Now: time.Now,
		Mine: func(key string) bool { return s.pipeline.Env.Member.Owns("follow", key) },
		Poll: cmp.Or(s.config.Following.Poll, DefaultFollowPoll), Days: cmp.Or(s.config.Following.Days, DefaultFollowDays),
		MaxSize: cmp.Or(s.config.Ingest.MaxBody, upload.DefaultMaxBody),
	}
	if len(s.config.Stores) == 0 {
		follower.TempDir = s.config.DataDir
	}
	return follower
}
