// Package roster remembers the members of a cluster, so that one which has died is missed after Consul has forgotten it.
package roster

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

const id = "members"

// Member is an entry of the roster.
type Member struct {
	// Address is the one at which other members reach it.
	Address  string
	URL      string
	LastSeen time.Time
}

// Put adds a member, or brings its entry up to date.
func Put(ctx context.Context, store sinks.Store, member Member) error {
	value, err := proto.Marshal(&messages.RosterEntry{Url: member.URL, LastSeen: member.LastSeen.UnixMilli()})
	if err != nil {
		return err
	}
	entry := sinks.Entry{Key: []byte(member.Address), Value: value}
	return store.Write(ctx, layout.Cluster, sinks.Batch{ID: id, Puts: []sinks.Entry{entry}})
}

// Remove forgets a member.
func Remove(ctx context.Context, store sinks.Store, address string) error {
	return store.Write(ctx, layout.Cluster, sinks.Batch{ID: id, Deletes: []sinks.Range{sinks.Only([]byte(address))}})
}

// List returns the members in order of address.
func List(ctx context.Context, store sinks.Store) (members []Member, err error) {
	for entry, err := range sinks.All(ctx, store, layout.Cluster, id, sinks.Range{}) {
		var stored messages.RosterEntry
		if err == nil {
			err = proto.Unmarshal(entry.Value, &stored)
		}
		if err != nil {
			return nil, fmt.Errorf("read the roster: %w", err)
		}
		lastSeen := time.UnixMilli(stored.LastSeen).UTC()
		members = append(members, Member{Address: string(entry.Key), URL: stored.Url, LastSeen: lastSeen})
	}
	return members, nil
}
