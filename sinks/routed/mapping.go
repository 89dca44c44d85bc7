package routed

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/stamp"
)

// Where an engine keeps its copy of the mapping, and how far the migration has come.
const recordID, mappingKey, progressKey = "mapping", "mapping", "progress"

// Mapping says which engine holds each namespace. The copy in Home is the one that counts; any other points the way.
// A store that has none is at version 0, with everything in the engine that was opened.
type Mapping struct {
	// Store is the name of the first engine that the store ever had.
	Store   string
	Version uint64
	// Epoch rises whenever writers must act differently. It is what the guards hold.
	Epoch uint64
	// Home holds every namespace that Namespaces does not list.
	Home       string
	Namespaces map[string]string   `json:",omitempty"`
	Engines    map[string]Location `json:",omitempty"`
	Move       *Move               `json:",omitempty"`
	// Last is the latest migration that ended, in the phase that ended it.
	Last *Move `json:",omitempty"`
	// Restoring names the backup that is being restored. Until that is done, the store does not open.
	Restoring string `json:",omitempty"`
}

// Location says how to reach an engine.
type Location struct {
	// Label is for people, and holds no password.
	Label string
	// URLs is empty for the first engine, which members know by their flags. They are concealed.
	URLs []string `json:",omitempty"`
}

// Phase is a step of a migration.
type Phase string

// The phases. A migration rests in Ready and in Promoted, and goes between them by Switching and Holding.
const (
	Announced  Phase = "announced"
	Copying    Phase = "copying"
	Comparing  Phase = "comparing"
	Ready      Phase = "ready"
	Switching  Phase = "switching"
	Holding    Phase = "holding"
	Promoted   Phase = "promoted"
	Retiring   Phase = "retiring"
	Cancelling Phase = "cancelling"
)

// Move is a migration.
type Move struct {
	From, To string
	// Namespaces is empty when all that Home holds is moved, the mapping included.
	Namespaces []string `json:",omitempty"`
	Phase      Phase
	Since      time.Time
	// Promoted is whether To answers.
	Promoted bool
	// Failure is why the last switch was given up.
	Failure string `json:",omitempty"`
	// Compared counts the entries that were compared, and Repaired those that differed.
	Compared, Repaired int64
}

// sides returns the engine that answers, and its shadow.
func (m *Move) sides() (primary, shadow string) {
	if m.Promoted {
		return m.To, m.From
	}
	return m.From, m.To
}

func (m *Move) shadowed() bool {
	return m.Phase != Announced && m.Phase != Retiring && m.Phase != Cancelling
}

// moves reports whether the migration, if there is one, takes the namespace.
func (m *Mapping) moves(namespace string) bool {
	switch {
	case m.Move == nil || namespace == stamp.Namespace:
		return false
	case len(m.Move.Namespaces) == 0:
		return m.Namespaces[namespace] == ""
	}
	return slices.Contains(m.Move.Namespaces, namespace)
}

// EngineOf names the engine that answers for a namespace.
func (m *Mapping) EngineOf(namespace string) string {
	if m.moves(namespace) && m.Move.Promoted {
		return m.Move.To
	}
	return cmp.Or(m.Namespaces[namespace], m.Home)
}

// inUse lists the engines that answer for something or hold the mapping, in the order in which snapshots hold them.
func (m *Mapping) inUse() []string {
	names := append(slices.Collect(maps.Values(m.Namespaces)), m.Home)
	if m.Move != nil && m.Move.Promoted {
		names = append(names, m.Move.To)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (m *Mapping) clone() *Mapping {
	next := *m
	next.Namespaces = map[string]string{}
	next.Engines = maps.Clone(m.Engines)
	maps.Copy(next.Namespaces, m.Namespaces)
	if m.Move != nil {
		next.Move = new(*m.Move)
	}
	return &next
}

// enter begins a phase. Those in which writers act differently get a new epoch.
func (m *Mapping) enter(phase Phase) {
	if m.Move.Phase == Holding || slices.Contains([]Phase{Copying, Holding, Retiring, Cancelling}, phase) {
		m.Epoch++
	}
	m.Move.Phase = phase
	m.Move.Since = time.Now()
}

// rest ends a switch.
func (m *Mapping) rest() {
	if m.Move.Promoted {
		m.enter(Promoted)
	} else {
		m.enter(Ready)
	}
}

// finish ends the migration, and forgets the engine that nothing is left in.
func (m *Mapping) finish() {
	move := m.Move
	if move.Promoted && len(move.Namespaces) == 0 {
		m.Home = move.To
	} else if move.Promoted {
		for _, namespace := range move.Namespaces {
			m.Namespaces[namespace] = move.To
		}
	}
	maps.DeleteFunc(m.Namespaces, func(_, engine string) bool { return engine == m.Home })
	move.From = m.Engines[move.From].Label
	move.To = m.Engines[move.To].Label
	move.Since = time.Now()
	m.Move = nil
	m.Last = move
	used := m.inUse()
	maps.DeleteFunc(m.Engines, func(name string, _ Location) bool { return !slices.Contains(used, name) })
}

// readRecord returns the stored bytes, and decodes them if there are any.
func readRecord(ctx context.Context, engine sinks.Store, key string, into any) ([]byte, error) {
	values, err := engine.Get(ctx, stamp.Namespace, recordID, []byte(key))
	if err == nil && values[0] != nil && into != nil {
		err = json.Unmarshal(values[0], into)
	}
	if err != nil {
		return nil, fmt.Errorf("read the store's %s: %w", key, err)
	}
	return values[0], nil
}

// swapRecord writes a record, unless the stored one has changed.
func swapRecord(ctx context.Context, engine sinks.Store, key string, stored []byte, record any) ([]byte, error) {
	encoded, err := json.Marshal(record)
	if err != nil {
		return nil, err
	}
	return encoded, engine.Write(ctx, stamp.Namespace, sinks.Swap(recordID, []byte(key), stored, encoded))
}

func readMapping(ctx context.Context, engine Engine) (*Mapping, []byte, error) {
	mapping := &Mapping{}
	stored, err := readRecord(ctx, engine, mappingKey, mapping)
	if stored == nil {
		mapping = &Mapping{Store: engine.Name, Home: engine.Name, Engines: map[string]Location{engine.Name: {Label: engine.Label}}}
	}
	return mapping, stored, err
}
