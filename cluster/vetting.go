package cluster

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// ErrMismatch means that the cluster's name belongs to members that use another store, or differ in an agreed setting.
var ErrMismatch = errors.New("this member does not fit the cluster")

var errNoWitness = errors.New("no member could confirm that it uses this member's --store")

// vetting keeps members with different stores apart.
//
// A newcomer proves that it shares the store before it registers, so the cluster never sees one that does not. Those
// that find nobody to ask may still meet, if they start together. Then the store's id keeps each out of the other's
// view, and the junior gives way.
type vetting struct {
	member   *Member
	registry *registry
	store    SharedStore // nil admits everybody

	began time.Duration
	// proven says that another member was seen to share the store.
	proven bool
	// since is when this member was first in a view.
	since time.Time
}

func newVetting(member *Member, registry *registry) *vetting {
	return &vetting{member: member, registry: registry, store: member.sharedStore(), began: clock()}
}

// describe returns the metadata of a registration.
func (a *vetting) describe(id string) map[string]string {
	meta := map[string]string{memberIDKey: id}
	if a.store != nil {
		meta[storeKey] = a.store.ID()
		for flag, digest := range a.agreed() {
			meta[agreedPrefix+flag] = digest
		}
	}
	if a.admitted() {
		meta[sinceKey] = strconv.FormatInt(a.since.UnixMilli(), 10)
	}
	return meta
}

// agreed returns digests, because Consul limits the size of metadata, and shows it to whoever may read the service.
func (a *vetting) agreed() map[string]string {
	digests := map[string]string{}
	for flag, value := range a.member.config.Network.Agreed {
		digests[flag] = fmt.Sprintf("%x", sha256.Sum256([]byte(value)))
	}
	return digests
}

func (a *vetting) admitted() bool { return !a.since.IsZero() }

func (a *vetting) admit() {
	if !a.admitted() {
		a.since = time.Now()
	}
}

// apply comes before a registration.
func (a *vetting) apply(ctx context.Context, entries []entry) error {
	others := entriesWhere(entries, func(e entry) bool { return e.member.Address() != a.registry.address })
	if a.store == nil || a.admitted() || len(others) == 0 {
		return nil
	}
	if witnesses := entriesWhere(others, announcesStore); len(witnesses) > 0 {
		return a.prove(ctx, witnesses)
	}
	shared, err := a.member.sharesStoreWithUnannounced(ctx, membersOf(others))
	return a.conclude(others[0], shared, err)
}

// review returns the entries of a listing that belong in this one's view. It fails if this one must give way.
func (a *vetting) review(ctx context.Context, entries []entry, id string) ([]entry, error) {
	if a.store == nil {
		return entries, nil
	}
	a.member.firstRelease.Store(slices.ContainsFunc(entries, func(e entry) bool { return !announcesStore(e) }))
	rank := slices.IndexFunc(entries, func(e entry) bool { return e.member.GetId() == id })
	seniors := entriesWhere(entries[:max(rank, 0)], announcesStore)
	if len(seniors) > 0 && (!a.proven || !a.belongs(seniors[0])) {
		ctx, cancel := context.WithTimeout(ctx, a.registry.ttl/3) // the next heartbeat waits for this
		defer cancel()
		if err := a.prove(ctx, seniors); errors.Is(err, ErrMismatch) || err != nil && !a.admitted() {
			return nil, err
		}
	}
	return entriesWhere(entries, a.belongs), nil
}

func announcesStore(e entry) bool { return e.store != "" }

// belongs leaves out the members of the first release, whose actors differ. They keep a view of their own.
func (a *vetting) belongs(e entry) bool { return e.store == a.store.ID() }

// prove takes the word of the first witness that answers, among those that announce the same store as the most senior.
func (a *vetting) prove(ctx context.Context, witnesses []entry) error {
	var failure error
	for _, witness := range entriesWhere(witnesses, func(e entry) bool { return e.store == witnesses[0].store }) {
		shared, err := a.member.sharesStoreWith(ctx, witness.member.Address())
		if err == nil {
			return a.conclude(witness, shared, nil)
		}
		failure = err
	}
	return a.conclude(witnesses[0], false, failure)
}

func (a *vetting) conclude(witness entry, shared bool, failure error) error {
	// A stranger that does not answer is given the time to expire, in case it is dead.
	outlasted := !a.admitted() && !a.belongs(witness) && clock()-a.began > 2*a.registry.ttl
	switch {
	case failure != nil && !outlasted:
		return fmt.Errorf("%w: %w", errNoWitness, failure)
	case !shared:
		return fmt.Errorf("%w %q: its --store is not the one that the member %s uses, but another database or a copy; "+
			"give the same --store, or another --cluster-name", ErrMismatch, a.registry.name, witness.member.Address())
	}
	for flag, digest := range a.agreed() {
		if theirs, announced := witness.meta[agreedPrefix+flag]; announced && theirs != digest {
			return fmt.Errorf("%w %q: its --%s differs from that of the member %s; to change it, stop all members first",
				ErrMismatch, a.registry.name, flag, witness.member.Address())
		}
	}
	a.proven = true
	return nil
}
