package traces

import (
	"cmp"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// mostSiblings is how many clients are tried for a server, which keeps pairing linear.
const mostSiblings = 64

// adoptStrays mends a caller that passes on its own span's id and not its client's, so that the server's span hangs
// beside the client's. Each would otherwise count as a call.
func (p *pairer) adoptStrays() {
	p.strays = p.strays[:0]
	for i := range int32(len(p.spans)) {
		if parent := p.parents[i]; parent != none && p.stray(p.shape(i), p.shape(parent)) {
			p.strays = append(p.strays, i)
		}
	}
	if len(p.strays) == 0 {
		return
	}
	p.waiting = p.waiting[:0]
	for i := range int32(len(p.spans)) {
		own := p.shape(i)
		if own.Kind == Client && p.notes[i]&(answered|passive) == 0 && own.PeerKind <= HostPeer && own.Called != "" {
			p.waiting = append(p.waiting, i)
		}
	}
	byParent := func(a, b int32) int { return cmp.Compare(p.parents[a], p.parents[b]) }
	inOrder := func(a, b int32) int {
		return cmp.Or(byParent(a, b), cmp.Compare(p.spans[a].Start, p.spans[b].Start), cmp.Compare(a, b))
	}
	slices.SortFunc(p.strays, inOrder)
	slices.SortFunc(p.waiting, inOrder)
	for servers := range topology.Runs(p.strays, func(a, b int32) bool { return byParent(a, b) == 0 }) {
		first, _ := slices.BinarySearchFunc(p.waiting, servers[0], byParent)
		end := first
		for end < len(p.waiting) && byParent(p.waiting[end], servers[0]) == 0 {
			end++
		}
		p.adopt(servers, p.waiting[first:end])
	}
}

func (p *pairer) stray(own, above *Shape) bool {
	calling := above.Kind == Client || above.Kind == Producer
	return own.Kind == Server && !own.is(Link|Follows|Shared) && !calling && !own.sameService(above)
}

// adopt gives each server the first client beside it that was under way, and that names it or can mean no other.
func (p *pairer) adopt(servers, clients []int32) {
	matched := p.oneToOne(servers, clients)
	for _, server := range servers {
		for len(clients) > 0 && p.notes[clients[0]]&answered != 0 {
			clients = clients[1:]
		}
		for _, client := range clients[:min(len(clients), mostSiblings)] {
			since := p.spans[server].Start - p.spans[client].Start
			named := namesService(p.shape(client).Peer, p.shape(server).Service)
			if p.notes[client]&answered != 0 || since < 0 || since > p.spans[client].Duration || !named && !matched {
				continue
			}
			p.parents[server] = client
			p.notes[client] |= answered
			if !named {
				p.notes[server] |= presumed
			}
			break
		}
	}
}

// oneToOne reports whether as many clients dialled one host inside as there are servers of one service.
func (p *pairer) oneToOne(servers, clients []int32) bool {
	if len(servers) != len(clients) {
		return false
	}
	dialled := p.shape(clients[0])
	for i := range servers {
		if p.shape(servers[i]).Node != p.shape(servers[0]).Node || p.shape(clients[i]).socket != dialled.socket {
			return false
		}
	}
	return dialled.way != calls.Peer && peerNode(dialled).Kind() != topology.External
}

func namesService(peer, service string) bool {
	label, _, _ := strings.Cut(peer, ".")
	return strings.EqualFold(label, topology.WithoutNamespace(service)) || peer == service
}
