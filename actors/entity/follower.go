package entity

import (
	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/blocks"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Follower is the persistence.Follower for entities. Only active ones are told: the others will read the store.
type Follower struct{ Env *actors.Env }

// Written implements persistence.Follower.
func (f Follower) Written(namespace string, writes []*messages.Write) {
	layer, links := layout.LayerOfLinks(namespace)
	if !links && namespace != layout.Properties {
		return
	}
	var news []cluster.Call
	for _, write := range writes {
		// Compaction deletes sheets and writes blocks, which changes nothing that an entity knows.
		if len(write.Value) == 0 || links && !layout.IsSheet(write.Key) {
			continue
		}
		if !f.Env.Member.Active(Name, layout.NodeOf(write.Key)) {
			continue
		}
		if links {
			news = append(news, sheetNews(layer, write))
		} else {
			news = append(news, propertyNews(write))
		}
	}
	if len(news) > 0 {
		f.Env.Metrics.Rows.WithLabelValues(Name).Add(float64(len(news)))
		f.Env.Member.Inform(Name, news)
	}
}

func sheetNews(layer calls.Layer, write *messages.Write) cluster.Call {
	node, sheet := blocks.UncompactedSheet(sinks.Entry{Key: write.Key, Value: write.Value})
	update := &messages.Update{Layer: uint32(layer), Window: uint32(sheet.Window), Origin: sheet.Origin, Sheet: sheet.Encoded}
	return cluster.Call{Identity: node, Message: update}
}

func propertyNews(write *messages.Write) cluster.Call {
	changed := &messages.PropertiesChanged{At: layout.TimeOf(write.Key), Change: write.Value}
	return cluster.Call{Identity: layout.NodeOf(write.Key), Message: changed}
}

// Forget implements persistence.Follower.
func (f Follower) Forget(namespace string, partition int) {
	if _, links := layout.LayerOfLinks(namespace); links || namespace == layout.Properties {
		f.Env.Member.DropWhere(Name, func(node string) bool { return topology.Partition(node, layout.Partitions) == partition })
	}
}
