package cluster

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/testenv"
)

// markedStore is a SharedStore in memory. Two with one id are copies of a database.
type markedStore struct {
	id    string
	marks sync.Map
}

func (s *markedStore) ID() string                                  { return s.id }
func (*markedStore) UsedBy(context.Context, AskFunc) (bool, error) { return false, nil }

func (s *markedStore) WithMark(_ context.Context, mark string, check func() error) error {
	s.marks.Store(mark, nil)
	defer s.marks.Delete(mark)
	return check()
}

func (s *markedStore) HasMark(_ context.Context, mark string) (bool, error) {
	_, found := s.marks.Load(mark)
	return found, nil
}

func TestOfMembersThatStartTogetherThoseOfOneStoreStay(t *testing.T) {
	skipUnderRace(t)
	t.Parallel()
	consul := testenv.StartConsul(t)
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		stores := []*markedStore{{id: "a"}, {id: "b"}, {id: "a"}}
		members := make([]*Member, 5)
		failures := make([]error, len(members))
		var starts sync.WaitGroup
		for i := range members {
			network := &NetworkConfig{
				Consul: consul.Address, Name: "seed" + strconv.FormatUint(seed, 10), TTL: endlessTTL, patience: briefTTL,
				Store: stores[random.IntN(len(stores))],
			}
			members[i] = New(Config{Network: network})
			starts.Go(func() { failures[i] = members[i].Start(t.Context()) })
		}
		starts.Wait()
		require.Contains(t, failures, nil, "seed %d", seed)
		winner := members[slices.Index(failures, nil)].sharedStore()
		var stayed []*Member
		for i, m := range members {
			if m.sharedStore() == winner {
				require.NoError(t, failures[i], "seed %d", seed)
				stayed = append(stayed, m)
			} else {
				require.ErrorIs(t, failures[i], ErrMismatch, "seed %d", seed)
			}
		}
		converge(t, len(stayed), stayed...)
		for _, m := range stayed {
			require.NoError(t, m.Stop(t.Context()))
		}
	}
}

func TestNewcomerGivesWayToMembersThatReturn(t *testing.T) {
	t.Parallel()
	consul := testenv.StartConsul(t)
	network := startRelay(t, consul.Address)
	old := join(t, NetworkConfig{Consul: network.address, TTL: briefTTL, Store: &markedStore{id: "old"}})
	network.frozen.Lock()
	consul.Restart()
	newcomer := join(t, NetworkConfig{Consul: consul.Address, Store: &markedStore{id: "new"}})
	eventually(t, func() bool { return !old.Ready() })
	network.frozen.Unlock()

	require.ErrorIs(t, newcomer.Watch(t.Context()), ErrMismatch)
	assert.False(t, newcomer.Ready())
	assert.Equal(t, []string{old.View().Self}, converge(t, 1, old).Members)
}
