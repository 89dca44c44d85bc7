package conformance

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
)

// agreesWithModel makes seeded random calls, on so few keys that they meet often.
func agreesWithModel(s subject) {
	for seed := range uint64(4) {
		s.namespace = fmt.Sprint("Model", seed)
		run := trial{subject: s, random: rand.New(rand.NewPCG(seed, 0)), models: map[string]model{"1": {}, "10": {}, "2": {}}}
		for step := range 150 {
			run.where = fmt.Sprintf("seed %d, step %d", seed, step)
			run.checkWrite()
			run.checkGet(run.id())
			run.checkScan(run.id(), run.keyRange())
		}
		for id := range run.models {
			run.checkScan(id, sinks.Range{})
		}
	}
}

type trial struct {
	subject
	random *rand.Rand
	models map[string]model
	sent   []sinks.Batch
	where  string
}

// checkWrite sends several batches at once only while they succeed, as the contract leaves open what else is applied.
func (t *trial) checkWrite() {
	var accepted []sinks.Batch
	var refused []sinks.Batch
	for len(refused) == 0 && len(accepted) <= t.random.IntN(4) {
		if batch := t.batch(); t.models[batch.ID].write(batch) == nil {
			accepted = append(accepted, batch)
		} else {
			refused = append(refused, batch)
		}
	}
	require.NoError(t, t.store.Write(t.Context(), t.namespace, accepted...), t.where)
	if refused != nil {
		require.ErrorIs(t, t.store.Write(t.Context(), t.namespace, refused...), sinks.ErrConflict, t.where)
	}
}

func (t *trial) checkGet(id string) {
	keys := some(t.random, 5, t.key)
	values, err := t.store.Get(t.Context(), t.namespace, id, keys...)
	require.NoError(t, err, t.where)
	require.Len(t, values, len(keys), t.where)
	for i, key := range keys {
		require.Equal(t, t.models[id][string(key)].value, values[i], t.where)
	}
}

func (t *trial) checkScan(id string, keys sinks.Range) {
	want := t.models[id].scan(keys)
	limit := 1 + t.random.IntN(8)
	var got []sinks.Entry
	for more := true; more; more = keys.From != nil {
		page, err := t.store.Scan(t.Context(), t.namespace, id, keys, limit)
		require.NoError(t, err, t.where)
		require.LessOrEqual(t, len(page.Entries), limit, t.where)
		got = append(got, page.Entries...)
		keys.From = page.Next
	}
	require.True(t, slices.EqualFunc(want, got, sameEntry), t.where)
}

func (t *trial) batch() sinks.Batch {
	if len(t.sent) > 0 && t.random.IntN(5) == 0 {
		return t.sent[max(0, len(t.sent)-1-t.random.IntN(6))]
	}
	batch := sinks.Batch{ID: t.id(), Puts: some(t.random, 6, t.entry)}
	if t.random.IntN(3) == 0 {
		batch.Deletes = some(t.random, 3, t.keyRange)
	}
	batch.If = some(t.random, 2, func() sinks.Entry { return t.condition(batch.ID) })
	if len(batch.If) > 0 && t.random.IntN(2) == 0 {
		batch.Token = fmt.Sprint(len(t.sent))
		batch.Puts = append(batch.Puts, sinks.Entry{Key: batch.If[0].Key, Value: t.entry().Value})
	}
	t.sent = append(t.sent, batch)
	return batch
}

func (t *trial) condition(id string) sinks.Entry {
	condition := t.entry()
	if t.random.IntN(5) > 0 {
		condition.Value = t.models[id][string(condition.Key)].value
	}
	return condition
}

func (t *trial) id() string {
	return pick(t.random, slices.Sorted(maps.Keys(t.models))...)
}

func (t *trial) key() []byte {
	letter := func() byte { return pick[byte](t.random, 0, 1, 0xff) }
	return append(some(t.random, 2, letter), letter())
}

func (t *trial) entry() sinks.Entry {
	mark := pick[byte](t.random, 0, 1, 2, 3)
	size := 1 + t.random.IntN(3)
	if t.random.IntN(25) == 0 {
		size = pick(t.random, 16<<10, 16<<10+1, 255<<10, 300<<10)
	}
	return sinks.Entry{Key: t.key(), Value: append(Noise(mark, size/2*int(mark%2)), bytes.Repeat([]byte{mark}, size)...)[:size]}
}

func (t *trial) keyRange() sinks.Range {
	from := t.key()
	to := t.key()
	return pick(t.random, sinks.Only(from), sinks.Prefix(from),
		sinks.Range{From: from, To: to}, sinks.Range{From: from}, sinks.Range{To: to}, sinks.Range{To: []byte{}})
}

func pick[T any](random *rand.Rand, choices ...T) T {
	return choices[random.IntN(len(choices))]
}

func some[T any](random *rand.Rand, most int, one func() T) (made []T) {
	for range random.IntN(most + 1) {
		made = append(made, one())
	}
	return made
}
