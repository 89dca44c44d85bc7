package follow_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/feeds/follow"
	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
)

const region = "AWSLogs/123456789010/vpcflowlogs/eu-west-1/"

// bucket is in memory, with the clock and the notes of its followers.
type bucket struct {
	*site
	notes   sinks.Store
	now     time.Time
	objects map[string]string
	log     strings.Builder
	logger  *slog.Logger
	// broken is an object whose download breaks off.
	broken          string
	listed, fetched atomic.Int64
}

func newBucket(t *testing.T) *bucket {
	b := &bucket{site: newSite(t), notes: memory.New(), objects: map[string]string{}, now: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)}
	b.logger = slog.New(slog.NewTextHandler(&b.log, nil))
	return b
}

func (*bucket) Host() string          { return "" }
func (*bucket) Root() string          { return "" }
func (*bucket) URL(key string) string { return "bucket/" + key }

func (b *bucket) Objects(_ context.Context, folder string, deep bool) iter.Seq2[blobs.Object, error] {
	return func(yield func(blobs.Object, error) bool) {
		last := ""
		for _, key := range slices.Sorted(maps.Keys(b.objects)) {
			rest, within := strings.CutPrefix(key, folder)
			if first, _, nested := strings.Cut(rest, "/"); nested && !deep {
				key = folder + first + "/"
			} else if within {
				b.listed.Add(1)
			}
			if within && key != last && !yield(blobs.Object{Key: key, ETag: b.objects[key], Size: int64(len(b.objects[key]))}, nil) {
				return
			}
			last = key
		}
	}
}

func (b *bucket) Download(_ context.Context, key string, to io.Writer) error {
	b.fetched.Add(1)
	if key == b.broken {
		_, err := io.WriteString(to, b.objects[key][:20])
		return errors.Join(err, io.ErrUnexpectedEOF)
	}
	_, err := io.WriteString(to, b.objects[key])
	return err
}

func (*bucket) IsArchived(context.Context, string) (bool, error) { return false, nil }

func (b *bucket) put(key string, bytes int) { b.objects[key] = zipped(b.t, header+line(bytes)) }

// follower is one of so many members.
func (b *bucket) follower(member, members uint64) *follow.BucketFollower {
	return &follow.BucketFollower{
		Bucket: b, Sender: &upload.Sender{To: b.sender.To, Logger: b.logger}, Store: b.notes, Metrics: follow.NewBucketMetrics(nil),
		Mine: func(key string) bool { return xxh3.HashString(key)%members == member },
		Poll: time.Minute, Days: 100, MaxSize: 1000, Now: func() time.Time { return b.now },
	}
}

func (b *bucket) poll(times int, followers ...*follow.BucketFollower) {
	for range times {
		for _, follower := range followers {
			follower.Look(b.t.Context())
		}
		b.now = b.now.Add(time.Minute)
	}
}

func TestOldDaysAreListedSeldomAndLateObjectsStillCount(t *testing.T) {
	b := newBucket(t)
	for i := range 20 {
		b.put(fmt.Sprint(region, "2025/12/01/", i), 1+i)
	}
	b.put(region+"2026/01/01/m", 1000)
	b.put(region+"2025/01/01/too-old", 1e9)
	b.objects["AWSLogs/123456789010/CloudTrail/eu-west-1/2026/01/01/a"] = "{}"
	follower := b.follower(0, 1)
	b.poll(1, follower)
	require.Equal(t, 1210, b.total())

	b.listed.Store(0)
	b.poll(10, follower)
	follower = b.follower(0, 1)
	b.poll(10, follower)
	assert.EqualValues(t, 20, b.listed.Load(), "only today's object is listed, after a restart too")

	b.put(region+"2026/01/01/a", 2000)
	b.poll(1, follower)
	assert.Equal(t, 3210, b.total(), "a key before the last one")
	b.put("AWSLogs/aws-account-id=123456789011/aws-service=vpcflowlogs/aws-region=x/year=2026/month=01/day=01/hour=11/a", 10_000)
	b.poll(10, follower)
	assert.Equal(t, 13_210, b.total(), "a new account")

	b.put(region+"2025/12/01/late", 100_000)
	b.put(region+"2026/01/02/a", 200_000)
	b.now = b.now.Add(13 * time.Hour)
	b.poll(1, follower)
	assert.Equal(t, 313_210, b.total())
	assert.EqualValues(t, 25, b.fetched.Load(), "each is fetched once")
	assert.NotContains(t, b.log.String(), "WARN")
}

func TestABadObjectBlocksNothing(t *testing.T) {
	b := newBucket(t)
	b.objects["a-text"] = "hello\n"
	b.objects["b-empty"] = ""
	b.objects["c-large"] = strings.Repeat(line(5), 100)
	b.put("d-breaks-off", 10)
	b.put("e-good", 1)
	b.broken = "d-breaks-off"
	follower := b.follower(0, 1)
	b.poll(3, follower)
	assert.Equal(t, 1, b.total())
	assert.Equal(t, 2, strings.Count(b.log.String(), "passing over an object"), b.log.String())
	assert.Contains(t, b.log.String(), "d-breaks-off: unexpected EOF")

	b.broken = ""
	b.put("a-text", 100)
	b.poll(1, follower)
	assert.Equal(t, 111, b.total())
	follower.MaxSize = 1 << 20
	b.poll(1, follower)
	assert.Equal(t, 611, b.total(), "other settings give a bad object another try")

	b.notes = memory.New()
	b.poll(1, b.follower(0, 1))
	assert.Equal(t, 611, b.total(), "nothing counts twice though the notes are lost")
}

func TestMembersShareTheObjectsAndStandInForOneThatDoesNotFollow(t *testing.T) {
	b := newBucket(t)
	for i := range 30 {
		b.put(fmt.Sprint(region, "2025/12/20/", i), 1+i)
	}
	first := b.follower(0, 3)
	second := b.follower(1, 3)
	b.poll(1, first, second)
	assert.InDelta(t, 20, b.fetched.Load(), 8)
	b.poll(14, first, second)
	assert.Equal(t, 465, b.total())
	assert.EqualValues(t, 30, b.fetched.Load())
}

func TestNotesOfDaysThatAreNoLongerReadAreDeleted(t *testing.T) {
	b := newBucket(t)
	b.put("dt=2025-12-31/a", 1)
	b.put("undated", 2)
	follower := b.follower(0, 1)
	b.poll(1, follower)
	b.now = b.now.AddDate(0, 0, 100)
	b.poll(1, follower)
	kept := 0
	for id := range 32 {
		page, err := b.notes.Scan(t.Context(), follow.FollowedNamespace, fmt.Sprint(id), sinks.Range{}, 10)
		require.NoError(t, err)
		kept += len(page.Entries)
	}
	assert.Equal(t, 1, kept)
	assert.EqualValues(t, 2, b.fetched.Load())
}

// crowded is a server that is busy until it is opened.
type crowded struct {
	upload.Destination
	open     atomic.Bool
	refusals atomic.Int64
}

func (c *crowded) Put(ctx context.Context, piece upload.Piece) (upload.Answer, error) {
	if !c.open.Load() {
		c.refusals.Add(1)
		return upload.Answer{}, admit.ErrBusy
	}
	return c.Destination.Put(ctx, piece)
}

func TestABusyServerStopsTheFetching(t *testing.T) {
	b := newBucket(t)
	for i := range 30 {
		b.put(fmt.Sprint(i%3, "/", i), 1+i)
	}
	follower := b.follower(0, 1)
	server := &crowded{Destination: b.sender.To}
	follower.Sender.To = server
	var looking sync.WaitGroup
	looking.Go(func() { follower.Look(t.Context()) })
	require.Eventually(t, func() bool { return server.refusals.Load() > 12 }, time.Minute, 10*time.Millisecond)
	assert.LessOrEqual(t, b.fetched.Load(), int64(4))
	server.open.Store(true)
	looking.Wait()
	assert.Equal(t, 465, b.total())
}

func TestWaitingRecordsOfADocumentAndOfAnObject(t *testing.T) {
	b := newBucket(t)
	b.site.now.Store(recordTime)
	later := int64(recordTime + 5*3600)
	event := func(line string) string { return fmt.Sprintf(`{"timestamp":1,"message":%q}`, strings.TrimSpace(line)) }
	b.objects[region+"2025/11/01/document"] = `{"logEvents":[` + event(line(1)) + "," + event(record(1, 2, later)) + "]}"
	b.objects[region+"2025/11/01/lines"] = line(10) + record(40001, 20, later)
	b.objects[region+"2025/11/01/all-later"] = record(40002, 100, later)
	follower := b.follower(0, 1)
	b.poll(3, follower)
	assert.Equal(t, 11, b.total())
	assert.EqualValues(t, 3, b.fetched.Load())

	b.site.now.Store(later)
	b.poll(3, follower)
	assert.Equal(t, 133, b.total())
	assert.EqualValues(t, 6, b.fetched.Load())
}

func TestTheFolderOfLoadBalancersIsFollowedToo(t *testing.T) {
	b := newBucket(t)
	b.put("AWSLogs/123456789010/elasticloadbalancing/eu-west-1/2026/01/01/a", 7)
	b.poll(1, b.follower(0, 1))
	assert.Equal(t, 7, b.total())
}
