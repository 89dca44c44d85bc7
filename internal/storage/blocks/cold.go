package blocks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

const (
	// ColdTimeout bounds one piece of work in the cold tier.
	ColdTimeout  = 20 * time.Second
	probeTimeout = 2 * time.Second
)

// The tables of a layer. Traffic is for people: it has the content of the blocks, with a row for each link and window.
const (
	blocksTable  = "blocks"
	totalsTable  = "totals"
	trafficTable = "traffic"
)

var errNoColdTier = errors.New("there is no cold tier")

// ProbeCold fails quickly if the cold tier does not answer. A lane asks before work that would wait for it.
func (s *Store) ProbeCold(ctx context.Context) error {
	if s.cold == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if _, err := s.cold.List(ctx, "cold/probe/", "cold/probe0"); err != nil {
		return fmt.Errorf("the cold tier does not answer: %w", err)
	}
	return nil
}

func (s *Store) load(ctx context.Context, name string) (file, error) {
	if s.cold == nil {
		return nil, errNoColdTier
	}
	content, err := s.cold.Get(ctx, name)
	var values file
	if err == nil {
		values, err = decodeFile(content)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s from the cold tier: %w", name, err)
	}
	return values, nil
}

// HandOff is the move of one partition of a period to the cold tier.
type HandOff struct {
	Layer     calls.Layer
	Period    topology.Period
	Partition int
	Round     uint64
}

// folder is as Hive names it, and sorts by time.
func folder(layer calls.Layer, table string, p topology.Period) string {
	return "cold/" + layer.String() + "/" + table + p.Range().From.Start().Format("/date=2006-01-02/hour=15/")
}

func (h HandOff) prefix(table string) string {
	return folder(h.Layer, table, h.Period) + fmt.Sprintf("%02d-", h.Partition)
}

func (h HandOff) name(table string) string {
	return h.prefix(table) + fmt.Sprintf("%012d.parquet", h.Round)
}

// Run copies the five-minute blocks and totals, reads the copies back, and only then gives commit the write that
// deletes the hot ones. Last it removes the files that earlier attempts and earlier hand-offs left.
func (h HandOff) Run(ctx context.Context, s *Store, commit func(...*messages.Write) error) error {
	if s.cold == nil {
		return errNoColdTier
	}
	ctx, cancel := context.WithTimeout(ctx, ColdTimeout)
	defer cancel()
	err := h.move(ctx, s, layout.Blocks(h.Layer, 0, h.Partition), commit, blocksTable, trafficTable)
	if err == nil && h.Layer == calls.Network {
		err = h.move(ctx, s, layout.PackedTotals(h.Partition), commit, totalsTable)
	}
	return err
}

func (h HandOff) move(ctx context.Context, s *Store, hot layout.Dated, commit func(...*messages.Write) error, tables ...string) error {
	values := file{}
	err := hot.At(nil).Scan(ctx, s.hot, hot.Keys(h.Period.Range()), func(entry sinks.Entry) error {
		values[string(entry.Key)] = entry.Value
		return nil
	})
	if err != nil {
		return err
	}
	marker := hot.Cold(h.Period)
	current, err := marker.Get(ctx, s.hot)
	if err == nil && len(values) > 0 {
		err = h.copy(ctx, s, hot, values, string(current), tables)
		current = []byte(h.name(tables[0]))
		if err == nil {
			err = commit(hot.Delete(h.Period.Range()), marker.Put(current))
		}
	}
	if err != nil || current == nil {
		return err
	}
	return h.removeOthers(ctx, s, path.Base(string(current)), tables)
}

func (h HandOff) copy(ctx context.Context, s *Store, hot layout.Dated, values file, earlier string, tables []string) error {
	if earlier != "" {
		old, err := s.load(ctx, earlier)
		if err != nil {
			return err
		}
		maps.Copy(old, values)
		values = old
	}
	for _, table := range tables {
		var content bytes.Buffer
		var err error
		if table == trafficTable {
			err = writeTraffic(&content, h.Layer, h.Period, values.rows())
		} else {
			err = values.encode(&content)
		}
		if err == nil {
			err = s.cold.Put(ctx, h.name(table), content.Bytes())
		}
		if err != nil {
			return fmt.Errorf("write %s: %w", h.name(table), err)
		}
	}
	copied, err := s.load(ctx, h.name(tables[0]))
	if err == nil && !maps.EqualFunc(copied, values, bytes.Equal) {
		err = fmt.Errorf("%s does not read back as it was written; %s keeps its copy", h.name(tables[0]), hot.Namespace)
	}
	return err
}

// removeOthers spares the files of later rounds, which it can meet if its member was paused.
func (h HandOff) removeOthers(ctx context.Context, s *Store, current string, tables []string) error {
	for _, table := range tables {
		keep := folder(h.Layer, table, h.Period) + current
		if err := s.remove(ctx, h.prefix(table), h.name(table), keep); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) remove(ctx context.Context, from, to, except string) error {
	names, err := s.cold.List(ctx, from, to)
	for _, name := range names {
		if name != except && err == nil {
			err = s.cold.Delete(ctx, name)
		}
	}
	return err
}

// RemoveCold deletes a layer's files of a span, to which the store must no longer refer.
func (s *Store) RemoveCold(ctx context.Context, layer calls.Layer, span topology.Range) (err error) {
	for _, table := range []string{blocksTable, totalsTable, trafficTable} {
		if s.cold != nil && err == nil {
			err = s.remove(ctx, folder(layer, table, span.From.Period()), folder(layer, table, span.To.Period()), "")
		}
	}
	return err
}
