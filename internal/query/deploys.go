package query

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// Deploys returns a marker for each time in [from, to) at which a service began to report another version, the latest
// first. With a service, it returns only that one's.
func (e *Engine) Deploys(ctx context.Context, from, to time.Time, service string) ([]servicemap.Marker, error) {
	// The version before may have fallen silent some time earlier.
	span := topology.RangeOf(from.Add(-topology.WindowsPerPeriod*topology.WindowSeconds*time.Second), to)
	q, err := e.begin(ctx, Scope{Span: span, Layers: []calls.Layer{calls.IPC, calls.Trace}})
	if err != nil {
		return nil, err
	}
	ids := slices.DeleteFunc(q.upgraded(q.names.Reporting()), func(id string) bool { return service != "" && !strings.EqualFold(id, service) })
	all, err := q.readPresence(ids)
	if err != nil {
		return nil, err
	}
	var markers []servicemap.Marker
	for id, versions := range all {
		delete(versions, "")
		for version := range versions {
			for _, w := range deploysOf(version, versions) {
				at, err := q.firstSeen(id, version, versions[version].Seen, w)
				if err != nil {
					return nil, err
				}
				if !at.Before(from) && at.Before(to) {
					markers = append(markers, servicemap.Marker{Time: at, Service: id, Text: "version " + version})
				}
			}
		}
	}
	slices.SortFunc(markers, func(a, b servicemap.Marker) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.Service, b.Service), cmp.Compare(a.Text, b.Text))
	})
	return markers, nil
}

// deploysOf returns the windows in which a version came after another: at first, or back in the place of a later one.
func deploysOf(version string, versions map[string]*calls.Stats) (windows []topology.Window) {
	own := versions[version]
	runs := own.Active.Runs()
	for i, run := range runs {
		for name, other := range versions {
			earlier := i == 0 && other.Seen.First < own.Seen.First
			undone := i > 0 && other.Seen.First > own.Seen.First && other.Active.To > runs[i-1].To && other.Active.To <= run.From+2
			if name != version && (earlier || undone && other.Active.From < run.From) {
				windows = append(windows, run.From)
				break
			}
		}
	}
	return windows
}

// firstSeen returns when a version was first seen in a window.
func (q *inquiry) firstSeen(id, version string, ever calls.Seen, w topology.Window) (time.Time, error) {
	first := ever.First
	if topology.WindowAt(int64(first)) != w {
		closer := *q
		closer.Span = topology.Range{From: w, To: w + 1}
		closer.widen()
		within, err := closer.readPresence([]string{id})
		if err != nil {
			return time.Time{}, err
		}
		first = within.at(id, version).Seen.First
	}
	return time.Unix(max(int64(first), w.Start().Unix()), 0).UTC(), nil
}
