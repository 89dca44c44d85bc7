package persistence

import (
	"bytes"
	"errors"
	"slices"

	"github.com/svcmap/svcmap/messages"
)

var errChanged = errors.New("what was to be deleted has changed since it was read")

// mostReserved ends a reservation whose holder never came back.
const mostReserved = 1 << 16

// reservation lets compaction go on beside the lanes: it holds the keys that they have put since the compactor began to
// read. Nil is a reservation that was never made, or has been lost.
type reservation struct{ keys [][]byte }

func (r *reservation) note(writes []*messages.Write) *reservation {
	if r == nil || len(r.keys)+len(writes) > mostReserved {
		return nil
	}
	for _, write := range writes {
		if len(write.Value) > 0 {
			r.keys = append(r.keys, bytes.Clone(write.Key))
		}
	}
	return r
}

// allows reports whether the writes delete none of those keys.
func (r *reservation) allows(writes []*messages.Write) bool {
	if r == nil {
		return false
	}
	slices.SortFunc(r.keys, bytes.Compare)
	for _, write := range writes {
		if keys, deletes := deleted(write); deletes {
			i, _ := slices.BinarySearchFunc(r.keys, keys.From, bytes.Compare)
			if i < len(r.keys) && bytes.Compare(r.keys[i], keys.To) < 0 {
				return false
			}
		}
	}
	return true
}
