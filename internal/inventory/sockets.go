package inventory

import (
	"net/netip"
	"slices"

	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
)

const shardCount = 4096

// sockets holds the claims on the addresses, and single ports, that facts speak of. Port 0 is the whole address.
// It is in shards, so that the next inventory shares with this one all that did not change.
type sockets [shardCount]shard

// shard is an open-addressed table, which costs one cache miss where a small Go map costs three.
type shard struct {
	slots []slot
	used  int
}

type slot struct {
	socket netip.AddrPort
	claims []claim
}

// locate keeps the ports of an address in one shard.
func locate(socket netip.AddrPort) (shard, place uint64) {
	hash := aggregate.HashAddress(socket.Addr(), 0)
	return hash % shardCount, hash/shardCount + uint64(socket.Port())*31
}

func (s *sockets) claimsOn(addr netip.Addr, port uint16) []claim {
	socket := netip.AddrPortFrom(addr, port)
	if i, place := locate(socket); s[i].used > 0 {
		return s[i].find(socket, place).claims
	}
	return nil
}

// find returns the slot of a socket, or the empty one in which it belongs.
func (s *shard) find(socket netip.AddrPort, place uint64) *slot {
	for ; ; place++ {
		if at := &s.slots[place&uint64(len(s.slots)-1)]; at.socket == socket || !at.socket.IsValid() {
			return at
		}
	}
}

func (s *shard) put(entry slot) {
	if old := s.slots; 3*(s.used+1) > 2*len(old) {
		s.slots = make([]slot, max(2*len(old), 4))
		s.used = 0
		for _, kept := range old {
			if kept.socket.IsValid() {
				s.put(kept)
			}
		}
	}
	_, place := locate(entry.socket)
	at := s.find(entry.socket, place)
	if !at.socket.IsValid() {
		s.used++
	}
	*at = entry
}

// with returns a copy that has these slots too.
func (s *sockets) with(changed []slot) *sockets {
	next := *s
	copied := [shardCount]bool{}
	for _, entry := range changed {
		i, _ := locate(entry.socket)
		if !copied[i] {
			next[i].slots = slices.Clone(next[i].slots)
			copied[i] = true
		}
		next[i].put(entry)
	}
	return &next
}
