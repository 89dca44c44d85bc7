// Package markers stores the deploys and other events that people put on the time line.
package markers

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Namespace holds the markers, all under one id.
const Namespace = "markers"

const id = "0"

// Kept is 13 months.
const Kept = 397 * 24 * time.Hour

// MaxADay is the most markers whose times lie in one UTC day. Requests that run at once may pass it by a few.
const MaxADay = 10_000

// ErrDayFull refuses a marker past MaxADay.
var ErrDayFull = fmt.Errorf("that day has %d markers already", MaxADay)

// keyAt sorts the latest first, which is what a limited list wants.
func keyAt(milliseconds int64) []byte {
	return binary.BigEndian.AppendUint64(nil, ^uint64(max(milliseconds, 0)))
}

// before starts the keys of the markers that are earlier than a time.
func before(at time.Time) []byte { return keyAt(at.UnixMilli() - 1) }

// Add stores a marker, in place of any with the same time, service and text, and removes those that have expired.
func Add(ctx context.Context, store sinks.Store, marker servicemap.Marker, now time.Time) error {
	value, err := proto.Marshal(&messages.Marker{Time: marker.Time.UnixMilli(), Service: marker.Service, Text: marker.Text, Url: marker.URL})
	if err != nil {
		return err
	}
	key := binary.BigEndian.AppendUint64(keyAt(marker.Time.UnixMilli()), xxh3.HashString(marker.Service+"\x00"+marker.Text))
	if err := checkRoom(ctx, store, key, marker.Time.Truncate(24*time.Hour)); err != nil {
		return err
	}
	batch := sinks.Batch{ID: id, Puts: []sinks.Entry{{Key: key, Value: value}}}
	expired := sinks.Range{From: before(now.Add(-Kept))}
	page, err := store.Scan(ctx, Namespace, id, expired, 1)
	if err != nil {
		return err
	}
	if len(page.Entries) > 0 {
		batch.Deletes = []sinks.Range{expired}
	}
	return store.Write(ctx, Namespace, batch)
}

// checkRoom lets a repeat through, since it adds nothing.
func checkRoom(ctx context.Context, store sinks.Store, key []byte, day time.Time) error {
	count := 0
	for entry, err := range sinks.All(ctx, store, Namespace, id, sinks.Range{From: before(day.Add(24 * time.Hour)), To: before(day)}) {
		if err != nil || bytes.Equal(entry.Key, key) {
			return err
		}
		count++
	}
	if count >= MaxADay {
		return ErrDayFull
	}
	return nil
}

// List returns the latest markers of [from, to). With a service, it returns only those of that service or of none.
func List(ctx context.Context, store sinks.Store, from, to time.Time, service string, limit int) (*servicemap.Markers, error) {
	list := &servicemap.Markers{Markers: []servicemap.Marker{}}
	for entry, err := range sinks.All(ctx, store, Namespace, id, sinks.Range{From: before(to), To: before(from)}) {
		var m messages.Marker
		if err == nil {
			err = proto.Unmarshal(entry.Value, &m)
		}
		if err != nil {
			return nil, err
		}
		if service != "" && m.Service != "" && !strings.EqualFold(service, m.Service) {
			continue
		}
		if list.More = len(list.Markers) == limit; list.More {
			break
		}
		list.Markers = append(list.Markers, servicemap.Marker{Time: time.UnixMilli(m.Time).UTC(), Service: m.Service, Text: m.Text, URL: m.Url})
	}
	return list, nil
}
