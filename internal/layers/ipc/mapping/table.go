// Package mapping says what metrics mean: which count calls, and which labels name the two ends.
package mapping

import (
	"bytes"
	_ "embed" // for the built-in table
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/messages"
)

//go:embed builtin.yaml
var builtin []byte

// The endings of the series of a histogram.
const (
	CountSuffix  = "_count"
	BucketSuffix = "_bucket"
)

// Table is a set of mappings. It is safe for concurrent use.
type Table struct {
	// uses is by the name of a series. A histogram's own name is present too, perhaps with no use.
	uses map[string][]use
}

type use struct {
	*entry
	measure messages.Family_Measure
	unit    unit
}

// Load returns the mappings of the files, followed by the built-in ones. The first that fits a series counts.
func Load(paths ...string) (*Table, error) {
	var entries []*entry
	for _, path := range paths {
		more, err := parseFile(path)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return tableOf(entries), nil
}

// Builtin returns the built-in mappings alone.
func Builtin() *Table { return tableOf(nil) }

func tableOf(entries []*entry) *Table {
	known, err := parse(bytes.NewReader(builtin))
	if err != nil {
		panic(err) // the file is part of the program
	}
	t := &Table{uses: map[string][]use{}}
	for _, e := range slices.Concat(entries, known) {
		t.add(e)
	}
	return t
}

func parseFile(path string) ([]*entry, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	entries, err := parse(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return entries, nil
}

func (t *Table) add(e *entry) {
	add := func(measure messages.Family_Measure, unit unit, names ...string) {
		for _, name := range names {
			t.uses[Normal(name)] = append(t.uses[Normal(name)], use{e, measure, unit})
		}
	}
	add(messages.Family_REQUESTS, 0, e.Requests...)
	add(messages.Family_ERRORS, 0, e.Errors...)
	add(messages.Family_CONNECTIONS, 0, e.Connections...)
	for name, unit := range e.Latency {
		add(messages.Family_LATENCY_UP_TO, unit, name+BucketSuffix)
		if len(e.Requests) == 0 {
			add(messages.Family_REQUESTS, 0, name+CountSuffix)
		}
		t.uses[Normal(name)] = slices.Clip(t.uses[Normal(name)])
	}
}

// Knows reports whether a series or a histogram of this name may mean anything. The name must be Normal.
func (t *Table) Knows(name string) bool {
	_, known := t.uses[name]
	return known
}

// Describe returns what a series means, and the seconds in one unit of its bounds. The family is nil if no mapping
// fits, and lacks a caller or a callee if no label names it.
func (t *Table) Describe(name string, labels Labels) (family *messages.Family, seconds float64) {
	for _, u := range t.uses[name] {
		switch {
		case !u.When.all(labels) || u.Unless.any(labels):
		case u.measure == messages.Family_ERRORS && u.Excused.any(labels):
			return nil, 0
		default:
			return u.describe(u.When.withGroups(labels)), float64(u.unit)
		}
	}
	return nil, 0
}

func (u use) describe(labels Labels) *messages.Family {
	family := &messages.Family{
		Measure: u.measure, Reporter: u.Name, AtCallee: u.Side == "callee", Database: u.Database,
		Protocol: strings.ToLower(u.Protocol.fill(labels)), Endpoint: u.Endpoint.fill(labels),
		Failed: u.Failed.any(labels) && !u.Excused.any(labels), Undelivered: u.Undelivered.any(labels),
	}
	if family.Failed || u.measure == messages.Family_ERRORS {
		kind := u.kindOfFailure(labels)
		family.Refused = kind == calls.Refused
		family.TimedOut = kind == calls.TimedOut
	}
	u.nameEnds(family, labels)
	return family
}

func (e *entry) kindOfFailure(labels Labels) calls.Measure {
	switch {
	case e.TimedOut.any(labels):
		return calls.TimedOut
	case e.Refused.any(labels):
		return calls.Refused
	}
	kind, _ := calls.FailureNamed([]byte(e.ErrorType.fill(labels)))
	return kind
}
