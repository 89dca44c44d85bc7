package lane_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/actortest"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

const stage = layout.Stage(calls.Network)

var errPoison = errors.New("poison")

// tally is a core that counts segments. Its log stands for what a real core stores.
type tally struct {
	mutex sync.Mutex
	// log holds the names of the segments that each round has merged, and derived those that each window has shown.
	log     map[uint64][]entry
	derived map[topology.Window][]string
	// poison names a segment that cannot be merged, and broken a window that cannot be derived.
	poison string
	broken topology.Window
	epochs int
}

type entry struct {
	window topology.Window
	name   string
}

func (c *tally) Merge(_ context.Context, merges []*messages.Merge) (stale []topology.Window, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, merge := range merges {
		w := topology.Window(merge.Window)
		stale = append(stale, w)
		for _, segment := range merge.Segments {
			name := string(layout.ReadLaneKey(segment.Key).ID)
			c.log[merge.Turn.Round] = append(c.log[merge.Turn.Round], entry{w, name})
			if name == c.poison {
				return nil, errPoison
			}
		}
	}
	return stale, nil
}

func (c *tally) Recover(_ context.Context, _ *messages.Turn, round uint64, _ []topology.Window) ([]topology.Window, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.log, round)
	return nil, nil
}

func (c *tally) Derive(_ context.Context, work *lane.Work, _ func(*messages.Derived) error) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, notice := range work.Notices {
		w := topology.Window(notice.At.Window)
		if w == c.broken {
			return errPoison
		}
		c.derived[w] = nil
		for _, one := range slices.Concat(slices.Collect(maps.Values(c.log))...) {
			if one.window == w {
				c.derived[w] = append(c.derived[w], one.name)
			}
		}
		slices.Sort(c.derived[w])
	}
	return nil
}

// site is a store with a tally, and one or more members.
type site struct {
	*tally
	t     testing.TB
	store *sinktest.Faulty
	env   *actors.Env
	cause inbox.Cause
}

func newSite(t testing.TB) *site {
	core := &tally{log: map[uint64][]entry{}, derived: map[topology.Window][]string{}}
	s := &site{tally: core, t: t, store: sinktest.Wrap(memory.New())}
	s.env = s.member()
	return s
}

func (s *site) member() *actors.Env {
	begin := func(layout.Lane) lane.Core {
		s.epochs++
		return s.tally
	}
	return actortest.Only(s.t, s.store, func(env *actors.Env) []cluster.Kind {
		counting := lane.Stage{Stage: stage, WindowsPerRound: 4, New: begin}
		return []cluster.Kind{lane.Kind(env, counting), persistence.Kind(env, entity.Follower{Env: env}), entity.Kind(env)}
	})
}

// add stores a segment, whatever faults there are.
func (s *site) add(name string, w topology.Window) {
	s.cause++
	keys, err := inbox.PendingKeys(s.cause, []byte(name), map[*messages.WindowShard]int{layout.LaneOf(stage, 0).At(w): 1})
	require.NoError(s.t, err)
	batch := sinks.Batch{ID: layout.ID(int(s.cause) % layout.Inboxes), Puts: keys}
	require.NoError(s.t, s.store.Store.Write(s.t.Context(), layout.Segments, batch))
}

func (s *site) try(request *messages.Advance) (*messages.Advanced, error) {
	return actortest.Advance(s.t.Context(), s.env, stage, request)
}

func (s *site) advance(request *messages.Advance) *messages.Advanced {
	advanced, err := s.try(request)
	require.NoError(s.t, err)
	return advanced
}

// oldest is the cause that holds back the map's as_of.
func (s *site) oldest() inbox.Cause {
	survey, err := inbox.Take(s.t.Context(), s.store)
	require.NoError(s.t, err)
	return survey.Oldest()
}
