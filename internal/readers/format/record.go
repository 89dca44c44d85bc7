package format

import (
	"net/netip"

	"github.com/svcmap/svcmap/internal/flow"
)

// Observer identifies the named interface. No name means no observer.
func Observer(name []byte) uint64 {
	if len(name) == 0 {
		return 0
	}
	return flow.ObserverID(name)
}

// SetFarEnds replaces each address of a record whose far end is valid and differs; the one replaced is the relay.
func SetFarEnds(record *flow.Record, src, dst netip.Addr) {
	if src.IsValid() && src != record.Src {
		record.Src, record.SrcRelay = src, record.Src
	}
	if dst.IsValid() && dst != record.Dst {
		record.Dst, record.DstRelay = dst, record.Dst
	}
}
