package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/storage/blobs"
)

// A download has stalled if it takes longer than a minute, and a second for each slowestDownload bytes.
const slowestDownload = 256 << 10

// BucketMetrics is shared by a member's followers.
type BucketMetrics struct{ objects, listed, failures *prometheus.CounterVec }

// NewBucketMetrics registers the metrics, unless the registry is nil.
func NewBucketMetrics(registry prometheus.Registerer) *BucketMetrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: "svcmap_bucket_" + name, Help: help}, append([]string{"bucket"}, labels...))
	}
	return &BucketMetrics{
		objects:  counter("objects_total", "Objects fetched from a followed bucket, as sent or bad.", "outcome"),
		listed:   counter("listed_objects_total", "Objects in the listings of a followed bucket."),
		failures: counter("failures_total", "Visits to a folder in which a listing, a download or the store failed."),
	}
}

// badObject is a fault in an object's content, which trying again cannot mend.
type badObject struct{ error }

// send fails only if the object is worth another try.
func (b *BucketFollower) send(ctx context.Context, in *folder, object blobs.Object) error {
	// The wait for a place may have been long.
	if unsent, err := b.notes().unsent(ctx, in, []blobs.Object{object}); len(unsent) == 0 {
		return err
	}
	name, outcome := b.Bucket.URL(object.Key), "sent"
	err := b.transfer(ctx, object)
	if errors.As(err, &badObject{}) {
		outcome = "bad"
		b.Sender.logger().Warn("passing over an object until it changes", "object", name, "error", err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	b.Metrics.objects.WithLabelValues(b.rootURL(), outcome).Inc()
	return b.notes().setDone(ctx, in, object, err != nil)
}

// transfer goes through a file, so that a wait for the server holds no connection open, and a broken connection cannot
// pass for a damaged object.
func (b *BucketFollower) transfer(ctx context.Context, object blobs.Object) error {
	if object.Size > b.MaxSize {
		return badObject{fmt.Errorf("%w: it is over the server's --max-body of %d bytes", readers.ErrTooLarge, b.MaxSize)}
	}
	file, err := tempFile(b.TempDir)
	if err != nil {
		return err
	}
	defer file.Close()
	limited, cancel := context.WithTimeout(ctx, time.Minute+time.Duration(object.Size/slowestDownload)*time.Second)
	defer cancel()
	if err := b.Bucket.Download(limited, object.Key, file); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	t := &transfer{Sender: b.Sender, name: b.Bucket.URL(object.Key)}
	if err = t.send(ctx, file); err != nil && !endsAll(ctx, err) && !errors.As(err, new(*fs.PathError)) {
		return badObject{err}
	}
	if problems := t.report.Records().Problems; len(problems) > 0 {
		b.Sender.logger().Warn("malformed record", "object", t.name, "line", problems[0].Line, "detail", problems[0].Detail)
	}
	return err
}
