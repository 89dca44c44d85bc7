package history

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
func (k *Keeper) record(ctx context.Context, source Source) error {
	name, version := source.Name(), source.Version()
	l := k.leaseOf(name)
	mine := l.Member == k.member
	if version == 0 || k.Shared && !mine && l.Member != "" && k.age(l) < takeOverAfter {
		return nil
	}
	var changes []fact.Fact
	if !mine || version != k.written[name] {
		facts, current := source.Facts()
		if !current {
			return nil
		}
		changes = k.differences(name, facts)
	}
	delete(k.written, name)
	if len(changes) > 0 || !mine || k.age(l) >= renewAfter {
		if err := k.append(ctx, name, k.newLease(), changes); err != nil {
			return err
		}
	}
	k.written[name] = version
	return nil
}

// differences returns the facts to put, so that the history says of a source what it says now.
func (k *Keeper) differences(name string, facts []fact.Fact) (changes []fact.Fact) {
	l, now := k.leaseOf(name), k.Now()
	start, oldest := now.Unix(), k.horizon()
	if l.stored == nil {
		start -= firstListingSeconds
	}
	k.round++
	open, added := k.open[name], map[identity]int{}
	for _, f := range facts {
		key := identityOf(f)
		known := open[key]
		if known != nil && f.Open() {
			known.round = k.round
			continue
		}
		if f.Guessed {
			if f.From = start; known != nil {
				f.From = known.from
			}
		}
		if i, repeated := added[key]; repeated {
			changes[i].Until = max(changes[i].Until, f.Until)
		} else if known != nil || f.Until > max(oldest, f.From) && inventory.Fit(f.What.Value()) && (f.Open() || !k.ended(f)) {
			added[key], changes = len(changes), append(changes, f)
		}
	}
	// What went unseen is ended when the source was last heard: a gap is better than a wrong name.
	end := min(now.Unix(), time.UnixMilli(l.Confirmed).Add(2*renewAfter).Unix()) + 1
	for key, known := range open {
		if i, ending := added[key]; ending && known.round == k.round {
			changes[i].Until = fact.Forever // a namesake that began in the same second lives on
		} else if !ending && known.round != k.round {
			changes = append(changes, fact.Fact{
				What: key.what, Address: key.address, From: known.from, Until: max(end, known.from+1), Guessed: key.guessed,
			})
		}
	}
	return changes
}

// endAbandoned ends the facts of sources that no member has reached, or been told to watch, for a long time.
func (k *Keeper) endAbandoned(ctx context.Context) error {
	for name, l := range k.leases {
		if name != filesLease && k.age(l) >= abandonAfter {
			return k.append(ctx, name, nil, k.differences(name, nil))
		}
	}
	return nil
}

// doubtPods ends, at the start, the pods of sources that nobody has heard for a while. Otherwise a backlog would be named
// after pods that may have gone. Those that are still there get their time back with the source's first listing.
func (k *Keeper) doubtPods(ctx context.Context) error {
	for name, l := range k.leases {
		if k.started || k.Now().Sub(time.UnixMilli(l.Confirmed)) < doubtAfter {
			continue
		}
		pods := slices.DeleteFunc(k.differences(name, nil), func(f fact.Fact) bool { return f.Guessed || f.What.Value().Role != fact.Pod })
		if len(pods) > 0 {
			if err := k.append(ctx, name, l.InventoryLease, pods); err != nil {
				return err
			}
		}
	}
	k.started = true
	return nil
}

func (k *Keeper) append(ctx context.Context, name string, next *messages.InventoryLease, changes []fact.Fact) error {
	if len(changes) == 0 {
		return k.writeWithLease(ctx, name, next, sinks.Batch{})
	}
	batch, err := k.entry(changes, false)
	if err != nil {
		return err
	}
	if err := k.writeWithLease(ctx, name, next, batch); err != nil {
		return err
	}
	k.apply(k.head+1, changes, false)
	return nil
}
