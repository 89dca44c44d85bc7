package routed

import (
	"bytes"
	"crypto/rand"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// noteSize ends a note, to keep it under the size of value that any engine takes.
const noteSize = 128 << 10

// notesOf lists the ranges that a batch touches. A note is their bounds, each after its length.
func notesOf(batch sinks.Batch) (notes []sinks.Entry) {
	touched := slices.Clone(batch.Deletes)
	for _, put := range batch.Puts {
		touched = append(touched, sinks.Only(put.Key))
	}
	for _, keys := range touched {
		if len(notes) == 0 || len(notes[len(notes)-1].Value) >= noteSize {
			notes = append(notes, sinks.Entry{Key: []byte(notePrefix + rand.Text())})
		}
		note := &notes[len(notes)-1]
		note.Value = protowire.AppendBytes(protowire.AppendBytes(note.Value, keys.From), keys.To)
	}
	return notes
}

// rangesIn returns what the notes cover, as ranges that rise and do not touch.
func rangesIn(notes []sinks.Entry) ([]sinks.Range, error) {
	var all []sinks.Range
	for _, note := range notes {
		for rest := note.Value; len(rest) > 0; {
			var bounds [2][]byte
			for i := range bounds {
				bound, size := protowire.ConsumeBytes(rest)
				if size < 0 {
					return nil, errors.New("a note of a write is damaged")
				}
				bounds[i] = bound
				rest = rest[size:]
			}
			all = append(all, sinks.Range{From: bounds[0], To: bounds[1]})
		}
	}
	return merge(slices.DeleteFunc(all, rules.IsEmpty)), nil
}

func merge(ranges []sinks.Range) (merged []sinks.Range) {
	slices.SortFunc(ranges, func(a, b sinks.Range) int { return bytes.Compare(a.From, b.From) })
	for _, keys := range ranges {
		last := len(merged) - 1
		if last < 0 || bytes.Compare(merged[last].To, keys.From) < 0 {
			merged = append(merged, keys)
		} else if bytes.Compare(merged[last].To, keys.To) < 0 {
			merged[last].To = keys.To
		}
	}
	return merged
}

// cut divides rising ranges at a key. A nil key lies after all.
func cut(ranges []sinks.Range, at []byte) (before, after []sinks.Range) {
	i := slices.IndexFunc(ranges, func(keys sinks.Range) bool { return bytes.Compare(at, keys.To) < 0 })
	if at == nil || i < 0 {
		return ranges, nil
	}
	return append(ranges[:i:i], sinks.Range{From: ranges[i].From, To: at}), append([]sinks.Range{{From: at, To: ranges[i].To}}, ranges[i+1:]...)
}

// covers reports whether one of the rising ranges holds the key.
func covers(ranges []sinks.Range, key []byte) bool {
	i, starts := slices.BinarySearchFunc(ranges, key, func(keys sinks.Range, key []byte) int { return bytes.Compare(keys.From, key) })
	return starts || i > 0 && rules.Contains(ranges[i-1], key)
}
