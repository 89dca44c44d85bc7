package postgres

import (
	"crypto/rand"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
	"github.com/svcmap/svcmap/sinks/internal/stamp"
)

const (
	receiptPrefix = "receipt/"
	receiptKey    = "t"
)

// receipt is a row that each write sets, in its own transaction, to the time at which it began. If the row is ever
// older than the last write that was acknowledged, the database has lost that write. Unlike a position in the WAL, this
// needs no privilege and no further round trip, and says nothing of writes that were never acknowledged.
//
// Only one write at a time uses a receipt, so writes do not wait for each other's rows. Times are in Unix nanoseconds,
// and zero stands for an absent row.
type receipt struct {
	space rules.Space
	// expected is the row as last seen. Writes are conditional on it, so that none covers up a loss.
	expected int64
	// tried is the time of the last write, whatever came of it.
	tried int64
	// acknowledged is guarded by receipts.mutex, and the rest by having taken the receipt.
	acknowledged int64
}

// next returns the batch that comes first in a write.
func (r *receipt) next() sinks.Batch {
	r.tried = max(time.Now().UnixNano(), r.tried+1)
	return sinks.Swap("", []byte(receiptKey), encodeTime(r.expected), encodeTime(r.tried))
}

func (r *receipt) key() []byte { return r.space.Key([]byte(receiptKey)) }

func encodeTime(nanos int64) []byte {
	if nanos == 0 {
		return nil
	}
	return binary.BigEndian.AppendUint64(nil, uint64(nanos))
}

func decodeTime(value []byte) int64 {
	if len(value) != 8 {
		return 0
	}
	return int64(binary.BigEndian.Uint64(value))
}

// receipts are one process's in one database. There are as many as it has had writes at once.
type receipts struct {
	opened time.Time

	mutex     sync.Mutex
	all, free []*receipt
	// found is what no caller of Rewinds has been told yet.
	found []sinks.Rewind
}

func (rs *receipts) take() *receipt {
	rs.mutex.Lock()
	defer rs.mutex.Unlock()
	if len(rs.free) == 0 {
		r := &receipt{space: rules.SpaceOf(stamp.Namespace, receiptPrefix+rand.Text())}
		rs.all = append(rs.all, r)
		return r
	}
	last := len(rs.free) - 1
	r := rs.free[last]
	rs.free = rs.free[:last]
	return r
}

func (rs *receipts) giveBack(r *receipt) {
	rs.mutex.Lock()
	defer rs.mutex.Unlock()
	rs.free = append(rs.free, r)
}

func (rs *receipts) acknowledge(r *receipt) {
	rs.mutex.Lock()
	defer rs.mutex.Unlock()
	r.expected = r.tried
	r.acknowledged = r.tried
}

// claim is what a receipt's row must have reached.
type claim struct {
	receipt      *receipt
	acknowledged int64
}

// claims is taken before the rows are read, so that a write in between can only put a row ahead.
func (rs *receipts) claims() (claims []claim, keys [][]byte) {
	rs.mutex.Lock()
	defer rs.mutex.Unlock()
	for _, r := range rs.all {
		claims = append(claims, claim{r, r.acknowledged})
		keys = append(keys, r.key())
	}
	return claims, keys
}

// judge notes a rewind if any row falls short of its claim.
func (rs *receipts) judge(claims []claim, rows []int64) {
	rs.mutex.Lock()
	defer rs.mutex.Unlock()
	var lost []int64
	for i, c := range claims {
		// A receipt that has changed since was judged by another audit, or no write could have changed it.
		if rows[i] < c.acknowledged && c.receipt.acknowledged == c.acknowledged {
			lost = append(lost, c.acknowledged)
			c.receipt.acknowledged = rows[i]
		}
	}
	if len(lost) == 0 {
		return
	}
	// A replica has a prefix of the log. So if it has a write, it has all that were acknowledged before that began.
	intactUntil := rs.opened.UnixNano()
	for _, row := range rows {
		if row < slices.Min(lost) {
			intactUntil = max(intactUntil, row)
		}
	}
	rs.found = append(rs.found, sinks.Rewind{From: time.Unix(0, intactUntil), To: time.Now()})
}

func (rs *receipts) drain() []sinks.Rewind {
	rs.mutex.Lock()
	defer rs.mutex.Unlock()
	found := rs.found
	rs.found = nil
	return found
}
