package persistence_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/actortest"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

// follower notes what it is told.
type follower struct{ written, forgotten atomic.Int32 }

func (f *follower) Written(_ string, writes []*messages.Write) { f.written.Add(int32(len(writes))) }

func (f *follower) Forget(string, int) { f.forgotten.Add(1) }

func start(t *testing.T, store sinks.Store) (*actors.Env, *follower) {
	told := &follower{}
	kinds := func(env *actors.Env) []cluster.Kind { return []cluster.Kind{persistence.Kind(env, told)} }
	return actortest.Only(t, store, kinds), told
}

func at(key string) layout.Location {
	return layout.Location{Namespace: layout.Links, Key: []byte(key)}
}

func turn(lane uint32, epoch uint64) *messages.Turn { return &messages.Turn{Lane: lane, Epoch: epoch} }

func put(t *testing.T, env *actors.Env, by *messages.Turn, key, value string) error {
	return persistence.Write(t.Context(), env, by, at(key).Put([]byte(value)))
}

func stored(t *testing.T, store sinks.Store, key string) string {
	value, err := at(key).Get(t.Context(), store)
	require.NoError(t, err)
	return string(value)
}

func TestSendersThatWaitShareACommit(t *testing.T) {
	const senders = 20
	store := sinktest.Wrap(memory.New())
	env, _ := start(t, store)
	var commits atomic.Int32
	first := make(chan struct{})
	open := make(chan struct{})
	store.FailWrites(func(string, []sinks.Batch) sinktest.Fault {
		if commits.Add(1) == 1 {
			close(first)
			<-open
		}
		return sinktest.None
	})
	var all errgroup.Group
	all.Go(func() error { return put(t, env, turn(0, 1), "first", "value") })
	<-first
	for sender := range uint32(senders) {
		all.Go(func() error { return put(t, env, turn(sender, 1), fmt.Sprint("key", sender), "value") })
	}
	require.Eventually(t, func() bool { return env.Member.Stats()[0].MailboxDepth == senders }, time.Minute, time.Millisecond)
	close(open)
	require.NoError(t, all.Wait())
	assert.EqualValues(t, 2, commits.Load())
	assert.Equal(t, "value", stored(t, store, "key19"))
}

func TestAnEarlierEpochIsRefusedOnAnyMember(t *testing.T) {
	store := memory.New()
	paused, _ := start(t, store)
	current, _ := start(t, store)
	require.NoError(t, put(t, paused, turn(7, 1), "key", "old"))
	require.NoError(t, put(t, current, turn(7, 2), "key", "new"))

	require.ErrorIs(t, put(t, paused, turn(7, 1), "key", "stale"), sinks.ErrConflict)
	require.ErrorContains(t, put(t, paused, turn(7, 1), "key", "stale"), "taken over")
	require.ErrorContains(t, put(t, current, turn(7, 1), "key", "stale"), "taken over")
	assert.Equal(t, "new", stored(t, store, "key"))
	assert.NoError(t, put(t, current, turn(8, 1), "other", "value"), "another lane")
}

func TestCompactionDeletesNothingThatWasWrittenSinceItRead(t *testing.T) {
	store := memory.New()
	env, _ := start(t, store)
	compactor := turn(1, 1)
	deleteAfter := func(written string) error {
		require.NoError(t, persistence.Reserve(t.Context(), env, compactor, 0, layout.Links))
		require.NoError(t, put(t, env, turn(0, 1), written, "late"))
		return persistence.WriteAs(t.Context(), env, compactor, messages.Commit_UNLESS_CHANGED, at("key").Put(nil))
	}
	require.ErrorContains(t, deleteAfter("key"), "has changed")
	assert.Equal(t, "late", stored(t, store, "key"))
	require.NoError(t, deleteAfter("other"))
	assert.Empty(t, stored(t, store, "key"))
}

func TestCachesAreDroppedAfterAWriteWhoseAnswerWasLost(t *testing.T) {
	store := sinktest.Wrap(memory.New())
	env, told := start(t, store)
	require.NoError(t, put(t, env, turn(0, 1), "key", "1"))
	require.NoError(t, put(t, env, turn(0, 1), "key", "2"))
	require.EqualValues(t, 1, told.written.Load())
	before := told.forgotten.Load()

	store.FailWrites(func(string, []sinks.Batch) sinktest.Fault { return sinktest.FailAfter })
	require.ErrorIs(t, put(t, env, turn(0, 1), "key", "3"), sinktest.ErrInjected)
	store.FailWrites(nil)
	require.NoError(t, persistence.Reserve(t.Context(), env, turn(0, 2), 0, layout.Links))
	assert.Greater(t, told.forgotten.Load(), before)
}

func TestOneFailureOfTheStoreFailsNoSender(t *testing.T) {
	for _, fault := range []sinktest.Fault{sinktest.FailBefore, sinktest.FailAfter} {
		store := sinktest.Wrap(memory.New())
		env, _ := start(t, store)
		store.FailWrites(func(string, []sinks.Batch) sinktest.Fault {
			once := fault
			fault = sinktest.None
			return once
		})
		require.NoError(t, put(t, env, turn(0, 1), "key", "value"))
		assert.Equal(t, "value", stored(t, store, "key"))
	}
}
