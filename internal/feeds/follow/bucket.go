package follow

import (
	"context"
	"io"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/sinks"
)

const (
	foldersAtOnce = 8
	// backfillTurn is how long past days are read before the present is looked at again.
	backfillTurn = 30 * time.Second
)

// Bucket is the part of blobs.S3 that is followed.
type Bucket interface {
	Host() string
	Root() string
	URL(key string) string
	Objects(ctx context.Context, folder string, deep bool) iter.Seq2[blobs.Object, error]
	Download(ctx context.Context, key string, to io.Writer) error
	IsArchived(ctx context.Context, key string) (bool, error)
}

// BucketFollower sends each object under a prefix. Every member runs one. The Sender is what makes an object count
// once; the notes in the store only save fetching it again, so they need no lock and may be lost.
type BucketFollower struct {
	Bucket Bucket
	Sender *upload.Sender
	Store  sinks.Store
	// Mine reports whether an object is this member's share.
	Mine func(key string) bool
	// Poll is the time between listings of a folder that is in use, and Days how far back dated folders are read.
	Poll time.Duration
	Days int
	// MaxSize is the largest object, which waits in a file in TempDir.
	MaxSize int64
	TempDir string
	Metrics *BucketMetrics
	Now     func() time.Time

	mutex   sync.Mutex
	folders map[string]*folder
	places  *semaphore.Weighted
	// expired is the day before which notes have been deleted.
	expired time.Time
	// open is the times of the records that the server took at openAsked.
	open      upload.Period
	openAsked time.Time
}

// Run follows the bucket until the context ends. No failure of the bucket or the store ends it.
func (b *BucketFollower) Run(ctx context.Context) error {
	b.Sender.Log().Info("following", "bucket", b.rootURL(), "dated_folders_from", b.horizon().Format(time.DateOnly))
	for ctx.Err() == nil {
		if !b.Look(ctx) {
			// Folders fall due at any moment, and a look at none costs nothing.
			pause.For(ctx, pause.Spread(b.Poll/8))
		}
	}
	return nil
}

// Look visits the folders that are due, the newest first, and reports whether it ran out of time for past ones.
func (b *BucketFollower) Look(ctx context.Context) (more bool) {
	if b.folders == nil {
		b.folders = map[string]*folder{}
		b.places = semaphore.NewWeighted(upload.FilesAtOnce)
	}
	b.add(b.Bucket.Root())
	b.expire(ctx)
	b.wakeWaiting(ctx)
	defer b.countArchived()
	began := b.Now()
	inUse := func(f *folder) bool { return f.age(began) == 0 || f.holdsDays() }
	b.visitDue(ctx, began, inUse, func() bool { return false })
	turnEnds := b.Now().Add(backfillTurn)
	outOfTime := func() bool { return b.Now().After(turnEnds) }
	b.visitDue(ctx, began, func(*folder) bool { return true }, outOfTime)
	return outOfTime()
}

// visitDue goes on into the folders that it finds.
func (b *BucketFollower) visitDue(ctx context.Context, began time.Time, wanted func(*folder) bool, outOfTime func() bool) {
	for ctx.Err() == nil && !outOfTime() {
		var due []*folder
		for _, f := range b.folders {
			if !f.due.After(began) && wanted(f) {
				due = append(due, f)
			}
		}
		if len(due) == 0 {
			return
		}
		slices.SortFunc(due, func(x, y *folder) int { return y.end.Compare(x.end) })
		var group errgroup.Group
		group.SetLimit(foldersAtOnce)
		for _, f := range due {
			if ctx.Err() == nil && !outOfTime() {
				group.Go(func() error { (&visit{BucketFollower: b, folder: f, outOfTime: outOfTime}).run(ctx); return nil })
			}
		}
		_ = group.Wait() // a visit reports its own failures
	}
}

func (b *BucketFollower) add(key string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.folders[key] == nil {
		if f := newFolder(key); !f.endedBy(b.horizon()) {
			b.folders[key] = f
		}
	}
}

func (b *BucketFollower) forget(key string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	delete(b.folders, key)
}

// horizon is the start of the first day that is read.
func (b *BucketFollower) horizon() time.Time {
	return b.Now().UTC().Truncate(day).AddDate(0, 0, -b.Days)
}

// expire drops, once a day, what is known of the days that are no longer read.
func (b *BucketFollower) expire(ctx context.Context) {
	if horizon := b.horizon(); horizon.After(b.expired) && b.notes().deleteUpTo(ctx, horizon) == nil {
		b.expired = horizon
		maps.DeleteFunc(b.folders, func(_ string, f *folder) bool { return f.endedBy(horizon) })
	}
}

func (b *BucketFollower) rootURL() string { return b.Bucket.URL(b.Bucket.Root()) }
