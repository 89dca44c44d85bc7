package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/sinks"
)

const workers, rounds = 8, 12

// together has each worker run all its rounds, while the others do.
func (s subject) together(step func(worker, round int) error) {
	var group errgroup.Group
	for worker := range workers {
		group.Go(func() (err error) {
			for round := 0; round < rounds && err == nil; round++ {
				err = step(worker, round)
			}
			return err
		})
	}
	require.NoError(s, group.Wait())
}

// Each writer puts a key that the others require to be absent, so locking only the rows written would not do.
func oneWriterFindsAKeyAbsent(s subject) {
	var winners atomic.Int64
	s.together(func(worker, round int) error {
		batch := sinks.Batch{Puts: Pairs(fmt.Sprint(round, worker), "mine")}
		for rival := range workers {
			batch.If = append(batch.If, Pairs(fmt.Sprint(round, rival), "")...)
		}
		err := s.write(batch)
		if errors.Is(err, sinks.ErrConflict) {
			return nil
		}
		winners.Add(1)
		return err
	})
	require.EqualValues(s, rounds, winners.Load())
	require.Len(s, s.all(id), rounds)
}

func noUpdateIsLost(s subject) {
	s.together(func(worker, round int) error {
		for {
			values, err := s.store.Get(s.Context(), s.namespace, id, []byte("count"))
			if err != nil {
				return err
			}
			count, _ := strconv.Atoi(string(values[0])) // Absent is zero.
			err = s.write(sinks.Batch{
				Token: fmt.Sprint(worker, round), If: Pairs("count", string(values[0])), Puts: Pairs("count", strconv.Itoa(count+1)),
			})
			if !errors.Is(err, sinks.ErrConflict) {
				return err
			}
		}
	})
	require.Equal(s, strconv.Itoa(workers*rounds), string(s.get("count")))
}

func crossingWritesDoNotDeadlock(s subject) {
	s.together(func(worker, _ int) error {
		puts := Pairs("x", "1", "y", "1", "z", "1")
		batches := []sinks.Batch{{ID: "a", Puts: puts}, {ID: "b", Deletes: []sinks.Range{{}}, Puts: puts}, {ID: "c", Puts: puts}}
		if worker%2 == 1 {
			slices.Reverse(puts)
			slices.Reverse(batches)
		}
		return s.store.Write(s.Context(), s.namespace, batches...)
	})
	require.Len(s, s.all("b"), 3)
}

// A value says what it should be: its one byte gives its length.
func readsAreNeverTorn(s subject) {
	valueOf := func(mark byte) []byte { return bytes.Repeat([]byte{mark}, 1+int(mark%4)*200_000) }
	a := []byte("a")
	b := []byte("b")
	s.put(sinks.Entry{Key: a, Value: valueOf(0)}, sinks.Entry{Key: b, Value: valueOf(0)})
	s.together(func(worker, round int) error {
		if worker < 2 {
			value := valueOf(byte(worker*rounds + round))
			return s.write(sinks.Batch{Puts: []sinks.Entry{{Key: a, Value: value}, {Key: b, Value: value}}})
		}
		values, err := s.store.Get(s.Context(), s.namespace, id, a, b)
		if err == nil && (!bytes.Equal(values[0], values[1]) || !bytes.Equal(values[0], valueOf(values[0][0]))) {
			return errors.New("a Get saw parts of two batches")
		}
		page, scanErr := s.store.Scan(s.Context(), s.namespace, id, sinks.Range{}, 1)
		if scanErr == nil && !bytes.Equal(page.Entries[0].Value, valueOf(page.Entries[0].Value[0])) {
			return errors.New("a Scan saw parts of two values")
		}
		return errors.Join(err, scanErr)
	})
}
