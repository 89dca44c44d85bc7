package conformance

import (
	"bytes"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/sinks"
)

// model is the contract for one id, written plainly and sharing no code with the engines.
type model map[string]cell

type cell struct {
	value []byte
	token string
}

func (m model) write(batch sinks.Batch) error {
	if batch.Token != "" && m[string(batch.If[0].Key)].token == batch.Token {
		return nil
	}
	for _, condition := range batch.If {
		if !bytes.Equal(m[string(condition.Key)].value, condition.Value) {
			return sinks.ErrConflict
		}
	}
	for _, keys := range batch.Deletes {
		for _, entry := range m.scan(keys) {
			delete(m, string(entry.Key))
		}
	}
	for _, put := range batch.Puts {
		m[string(put.Key)] = cell{value: put.Value}
	}
	if batch.Token != "" {
		fence := string(batch.If[0].Key)
		m[fence] = cell{m[fence].value, batch.Token}
	}
	return nil
}

func (m model) scan(keys sinks.Range) (entries []sinks.Entry) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if key >= string(keys.From) && (keys.To == nil || key < string(keys.To)) {
			entries = append(entries, sinks.Entry{Key: []byte(key), Value: m[key].value})
		}
	}
	return entries
}
