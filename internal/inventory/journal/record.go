package journal

import (
	"context"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/inventory/fact"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// firstListingSeconds is how far back the first listing of a source counts, where it gives no times: flow logs lag.
const firstListingSeconds = 3600

// record brings the log up to date with a source, if that is this member's to do.
func (j *Journal) record(ctx context.Context, source Source) error {
	name := source.Name()
	version := source.Version()
	l := j.leaseOf(name)
	mine := l.Member == j.member
	if version == 0 || j.Shared && !mine && l.Member != "" && j.age(l) < takeOverAfter {
		return nil
	}
	var changes []fact.Fact
	if !mine || version != j.written[name] {
		facts, current := source.Facts()
		if !current {
			return nil
		}
		changes = j.differences(name, facts)
	}
	delete(j.written, name)
	if len(changes) > 0 || !mine || j.age(l) >= confirmAfter {
		if err := j.append(ctx, name, j.newLease(), changes); err != nil {
			return err
		}
	}
	j.written[name] = version
	return nil
}

// differences returns the facts to put, so that the history says of a source what it says now.
func (j *Journal) differences(name string, facts []fact.Fact) (changes []fact.Fact) {
	l := j.leaseOf(name)
	now := j.Now()
	start := now.Unix()
	oldest := j.horizon()
	if l.stored == nil {
		start -= firstListingSeconds
	}
	j.round++
	open := j.open[name]
	added := map[identity]int{}
	for _, f := range facts {
		key := identityOf(f)
		known := open[key]
		if known != nil && f.Open() {
			known.round = j.round
			continue
		}
		if f.Guessed {
			f.From = start
			if known != nil {
				f.From = known.from
			}
		}
		if i, repeated := added[key]; repeated {
			changes[i].Until = max(changes[i].Until, f.Until)
		} else if known != nil || f.Until > max(oldest, f.From) && inventory.Fit(f.What.Value()) && (f.Open() || !j.ended(f)) {
			added[key] = len(changes)
			changes = append(changes, f)
		}
	}
	// What went unseen is ended when the source was last heard: a gap is better than a wrong name.
	end := min(now.Unix(), time.UnixMilli(l.Confirmed).Add(2*renewAfter).Unix()) + 1
	for key, known := range open {
		if i, ending := added[key]; ending && known.round == j.round {
			changes[i].Until = fact.Forever // a namesake that began in the same second lives on
		} else if !ending && known.round != j.round {
			changes = append(changes, fact.Fact{
				What: key.what, Address: key.address, From: known.from, Until: max(end, known.from+1), Guessed: key.guessed,
			})
		}
	}
	return changes
}

// endAbandoned ends the facts of sources that no member has reached, or been told to watch, for a long time.
func (j *Journal) endAbandoned(ctx context.Context) error {
	for name, l := range j.leases {
		if name != filesLease && j.age(l) >= abandonAfter {
			return j.append(ctx, name, nil, j.differences(name, nil))
		}
	}
	return nil
}

// doubtPods ends, at the start, the pods of sources that nobody has heard for a while. Otherwise a backlog would be named
// after pods that may have gone. Those that are still there get their time back with the source's first listing.
func (j *Journal) doubtPods(ctx context.Context) error {
	for name, l := range j.leases {
		if j.started || j.Now().Sub(time.UnixMilli(l.Confirmed)) < doubtAfter {
			continue
		}
		pods := slices.DeleteFunc(j.differences(name, nil), func(f fact.Fact) bool { return f.Guessed || f.What.Value().Role != fact.Pod })
		if len(pods) > 0 {
			if err := j.append(ctx, name, l.InventoryLease, pods); err != nil {
				return err
			}
		}
	}
	j.started = true
	return nil
}

func (j *Journal) append(ctx context.Context, name string, next *messages.InventoryLease, changes []fact.Fact) error {
	if len(changes) == 0 {
		return j.writeWithLease(ctx, name, next, sinks.Batch{})
	}
	batch, err := j.entry(changes, false)
	if err != nil {
		return err
	}
	if err := j.writeWithLease(ctx, name, next, batch); err != nil {
		return err
	}
	j.apply(j.head+1, changes, false)
	return nil
}
