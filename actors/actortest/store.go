package actortest

import (
	"context"
	"sync"

	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
)

// Watched is a store that notes which sheets of flows are written.
type Watched struct {
	sinks.Store

	mutex  sync.Mutex
	sheets []string
}

// Write implements sinks.Store.
func (w *Watched) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
	for _, batch := range batches {
		for _, put := range batch.Puts {
			if namespace == layout.Links && layout.IsSheet(put.Key) {
				w.note(layout.NodeOf(put.Key))
			}
		}
	}
	return w.Store.Write(ctx, namespace, batches...)
}

func (w *Watched) note(node string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.sheets = append(w.sheets, node)
}

// Take returns the node of each sheet that was written since the last call.
func (w *Watched) Take() []string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	taken := w.sheets
	w.sheets = nil
	return taken
}
