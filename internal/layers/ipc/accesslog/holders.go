package accesslog

import (
	"net/netip"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
)

const mostHolders = 1 << 16

// holders names the addresses in lines, so that all instances of a service share their series.
type holders struct {
	inventory *inventory.Inventory
	// known is by a hash of the text.
	known map[uint64]*holder
}

// holder is who held an address at the start of a slot. Without one, it is the text itself.
type holder struct {
	name  string
	hash  uint64
	named bool
	// socket is not valid if the text is no address.
	socket netip.AddrPort
	slot   calls.Slot
	text   string
}

// stranger is a public client that the inventory does not name.
var stranger = holder{name: topology.InternetNode, hash: xxh3.HashString(topology.InternetNode)}

func (h *holders) of(text string, slot calls.Slot) *holder {
	hash := xxh3.HashString(text)
	found := h.known[hash]
	if found == nil {
		if h.known == nil || len(h.known) >= mostHolders {
			h.known = map[uint64]*holder{}
		}
		found = &holder{text: strings.Clone(text), slot: slot + 1}
		found.socket, _ = calls.Mention{Name: text}.Socket()
		h.known[hash] = found
	}
	if found.slot != slot {
		found.slot = slot
		if name := h.nameOf(found); name != found.name {
			found.name = name
			found.hash = xxh3.HashString(name)
		}
	}
	return found
}

// nameOf leaves a port of a shared machine to the query, which may know who answered there.
func (h *holders) nameOf(found *holder) string {
	if !found.socket.IsValid() {
		return found.text
	}
	held := h.inventory.LookupSocket(found.socket, int64(found.slot)*calls.SlotSeconds)
	found.named = held != nil && (!held.Shared || found.socket.Port() == 0)
	if found.named {
		return held.Service
	}
	return strings.TrimPrefix(found.text, "::ffff:")
}

// ofClient returns nil for one that is no address.
func (h *holders) ofClient(text string, slot calls.Slot) *holder {
	found := h.of(text, slot)
	switch {
	case !found.socket.IsValid():
		return nil
	case !found.named && topology.IsPublic(found.socket.Addr()):
		return &stranger
	}
	return found
}
