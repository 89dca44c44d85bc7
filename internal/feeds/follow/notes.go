package follow

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/sinks"
)

// FollowedNamespace holds what has been fetched from buckets. docs/s3.md gives its keys.
const FollowedNamespace = "followed"

const (
	noteIDs = 32
	// The kinds of note.
	objectNote, listingNote = 'o', 'l'
	sentValue               = "sent"
)

// notes is what the members remember of one followed prefix.
type notes struct {
	store sinks.Store
	root  string
	// reading stands for the settings that objects are read with. Under others, a bad object may be good.
	reading string
}

func (b *BucketFollower) notes() notes {
	options := b.Sender.Options
	// Format 1 had no version here, and noted an object as bad if all its records were too old or in the future.
	const version = 2
	reading := xxh3.HashString(fmt.Sprint(options.Format, options.Fields, b.MaxSize, version))
	return notes{b.Store, b.Bucket.Host() + b.rootURL(), strconv.FormatUint(reading, 16)}
}

func noteID(f *folder) string { return strconv.FormatUint(xxh3.HashString(f.key)%noteIDs, 10) }

// dayKey puts the notes of a prefix in order of their folders' ends, after those of undated folders.
func (n notes) dayKey(end time.Time) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, xxh3.HashString(n.root)), uint32(max(end.Unix(), 0)/int64(day.Seconds())))
}

func (n notes) key(f *folder, kind byte, name, version string) []byte {
	hash := xxh3.HashString128(name + "\x00" + version).Bytes()
	return append(append(n.dayKey(f.end), kind), hash[:]...)
}

// unsentObject is one that no member has finished with.
type unsentObject struct {
	blobs.Object
	pending
}

func (n notes) unsent(ctx context.Context, in *folder, objects []blobs.Object) (unsent []unsentObject, err error) {
	if len(objects) == 0 {
		return nil, nil
	}
	keys := make([][]byte, len(objects))
	for i, object := range objects {
		keys[i] = n.key(in, objectNote, object.Key, object.ETag)
	}
	values, err := n.get(ctx, in, keys...)
	for i, value := range values {
		if string(value) == sentValue || string(value) == n.reading {
			continue
		}
		object := unsentObject{Object: objects[i]}
		_ = json.Unmarshal(value, &object.pending) // any other note is of other settings, and as good as none
		unsent = append(unsent, object)
	}
	return unsent, err
}

func (n notes) setDone(ctx context.Context, in *folder, object blobs.Object, bad bool) error {
	value := sentValue
	if bad {
		value = n.reading
	}
	return n.put(ctx, in, n.key(in, objectNote, object.Key, object.ETag), []byte(value))
}

func (n notes) setPending(ctx context.Context, in *folder, object blobs.Object, why pending) error {
	value, err := json.Marshal(why)
	if err != nil {
		return err
	}
	return n.put(ctx, in, n.key(in, objectNote, object.Key, object.ETag), value)
}

// listedAt is the start of the last listing that found nothing left to send, or long ago if that cannot be told.
func (n notes) listedAt(ctx context.Context, f *folder) time.Time {
	var millis int64
	if values, err := n.get(ctx, f, n.key(f, listingNote, f.key, n.reading)); err == nil {
		millis, _ = binary.Varint(values[0])
	}
	return time.UnixMilli(millis)
}

func (n notes) setListedAt(ctx context.Context, f *folder, at time.Time) error {
	return n.put(ctx, f, n.key(f, listingNote, f.key, n.reading), binary.AppendVarint(nil, at.UnixMilli()))
}

// deleteUpTo deletes the notes of the folders that had ended by then.
func (n notes) deleteUpTo(ctx context.Context, horizon time.Time) error {
	past := sinks.Range{From: n.dayKey(time.Unix(0, 0).Add(day)), To: n.dayKey(horizon.Add(day))}
	batches := make([]sinks.Batch, noteIDs)
	for i := range batches {
		batches[i] = sinks.Batch{ID: strconv.Itoa(i), Deletes: []sinks.Range{past}}
	}
	return n.write(ctx, batches...)
}

func (n notes) get(ctx context.Context, f *folder, keys ...[]byte) ([][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, admit.DefaultStoreTimeout)
	defer cancel()
	return n.store.Get(ctx, FollowedNamespace, noteID(f), keys...)
}

func (n notes) put(ctx context.Context, f *folder, key, value []byte) error {
	return n.write(ctx, sinks.Batch{ID: noteID(f), Puts: []sinks.Entry{{Key: key, Value: value}}})
}

func (n notes) write(ctx context.Context, batches ...sinks.Batch) error {
	ctx, cancel := context.WithTimeout(ctx, admit.DefaultStoreTimeout)
	defer cancel()
	return n.store.Write(ctx, FollowedNamespace, batches...)
}
