package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/storage/blobs"
)

// A download has stalled if it takes longer than a minute, and a second for each slowestDownload bytes.
const slowestDownload = 256 << 10

// BucketMetrics is shared by a member's followers.
type BucketMetrics struct {
	objects, listed, failures *prometheus.CounterVec
	archived                  *prometheus.GaugeVec
}

// NewBucketMetrics registers the metrics, unless the registry is nil.
func NewBucketMetrics(registry prometheus.Registerer) *BucketMetrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: "svcmap_bucket_" + name, Help: help}, append([]string{"bucket"}, labels...))
	}
	return &BucketMetrics{
		objects:  counter("objects_total", "Objects fetched from a followed bucket, by what became of them.", "outcome"),
		listed:   counter("listed_objects_total", "Objects in the listings of a followed bucket."),
		failures: counter("failures_total", "Visits to a folder in which a listing, a download or the store failed."),
		archived: promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{
			Name: "svcmap_bucket_archived_objects", Help: "Followed objects that must be restored to be read.",
		}, []string{"bucket"}),
	}
}

// badObject is a fault in an object's content, which trying again cannot mend.
type badObject struct{ error }

func (b badObject) Unwrap() error { return b.error }

// send returns what is left for later. It fails only if the object is worth another try.
func (b *BucketFollower) send(ctx context.Context, in *folder, object blobs.Object) (pending, error) {
	// The wait for a place may have been long.
	unsent, err := b.notes().unsent(ctx, in, []blobs.Object{object})
	if len(unsent) == 0 {
		return pending{}, err
	}
	before := unsent[0].pending
	if !b.isDue(before) {
		return before, nil
	}
	name := b.Bucket.URL(object.Key)
	if before.isArchived() {
		archived, err := b.Bucket.IsArchived(ctx, object.Key)
		if err != nil {
			return before, fmt.Errorf("%s: %w", name, err)
		}
		if archived {
			before.Asked = b.Now()
			return before, b.notes().setPending(ctx, in, object, before)
		}
	}
	waiting, err := b.transfer(ctx, object)
	count := func(outcome string) { b.Metrics.objects.WithLabelValues(b.rootURL(), outcome).Inc() }
	var left pending
	switch {
	case errors.Is(err, blobs.ErrArchived):
		count("archived")
		left = pending{Archived: cmp.Or(before.Archived, b.Now()), Asked: b.Now()}
	case err != nil && !errors.As(err, &badObject{}):
		return before, fmt.Errorf("%s: %w", name, err)
	case len(waiting) > 0 && (err == nil || errors.Is(err, upload.ErrUnusable)):
		count("waiting")
		b.Sender.Log().Warn(waitingMessage, "object", name)
		left = pending{Waiting: waiting}
	case err != nil:
		count("bad")
		b.Sender.Log().Warn("passing over an object until it changes", "object", name, "error", err)
		return pending{}, b.notes().setDone(ctx, in, object, true)
	default:
		count("sent")
		return pending{}, b.notes().setDone(ctx, in, object, false)
	}
	return left, b.notes().setPending(ctx, in, object, left)
}

// transfer goes through a file, so that a wait for the server holds no connection open, and a broken connection cannot
// pass for a damaged object.
func (b *BucketFollower) transfer(ctx context.Context, object blobs.Object) (upload.Periods, error) {
	if object.Size > b.MaxSize {
		err := fmt.Errorf("%w: it is over the server's --max-body of %d bytes", readers.ErrTooLarge, b.MaxSize)
		return nil, badObject{err}
	}
	file, err := upload.TempFile(b.TempDir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	limited, cancel := context.WithTimeout(ctx, time.Minute+time.Duration(object.Size/slowestDownload)*time.Second)
	defer cancel()
	if err := b.Bucket.Download(limited, object.Key, file); err != nil {
		return nil, err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	name := b.Bucket.URL(object.Key)
	report, _, err := b.Sender.SendInput(ctx, upload.Input{Name: name, Content: file})
	if err != nil && !upload.EndsAll(ctx, err) && !errors.As(err, new(*fs.PathError)) {
		return report.Waiting, badObject{err}
	}
	if problems := report.Records().Problems; len(problems) > 0 {
		b.Sender.Log().Warn("malformed record", "object", name, "line", problems[0].Line, "detail", problems[0].Detail)
	}
	return report.Waiting, err
}
