// Package decode reads the formats in which metrics arrive, and gives their samples to an ipc.Collector.
package decode

import (
	"unsafe"

	"github.com/svcmap/svcmap/internal/base/wire"
)

// pair returns the bytes of a message's first two fields, as of a label.
func pair(message []byte) (first, second []byte, err error) {
	f := wire.Fields{Rest: message}
	for f.Next() {
		switch f.Number {
		case 1:
			first = f.Bytes
		case 2:
			second = f.Bytes
		}
	}
	return first, second, f.Err
}

// view is the bytes as a string, for as long as they do not change. Nothing in an ipc.Catalog keeps one.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
