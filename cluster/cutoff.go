package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Consul allows 512 bytes for a value of metadata, so a member names those that it cannot reach by digests.
const (
	digestLength = 7
	mostNamed    = 512 / (digestLength + 1)
)

func digestOf(address string) string {
	return fmt.Sprintf("%016x", xxhash.Sum64String(address))[:digestLength]
}

// nameUnreachable returns the value for unreachableKey.
func nameUnreachable(addresses []string) string {
	var digests []string
	for _, address := range addresses[:min(len(addresses), mostNamed)] {
		digests = append(digests, digestOf(address))
	}
	return strings.Join(digests, " ")
}

// complaint is what a member's registration says of its peers.
type complaint struct {
	unreachable string
	cutOff      bool
}

func (c complaint) addTo(meta map[string]string) {
	if c.unreachable != "" {
		meta[unreachableKey] = c.unreachable
	}
	if c.cutOff {
		meta[cutOffKey] = "true"
	}
}

// suspect is a member that says it cannot reach some.
type suspect struct {
	entry
	// cuts are the members of which it says so, and that say the same of it.
	cuts []*suspect
	// complaints counts those that it made and those made of it. A member that is too busy to answer, or whose port
	// is blocked, does not reach its own address either, and so has more than its peer.
	complaints int
	placed     bool
}

// cutOff chooses the members to leave out of placement, so that all the rest reach each other. It is a function of the
// listing alone, so every member chooses the same.
//
// A link is cut only if both of its ends say so. A cut in one direction silences both, since an answer needs the way
// there and the way back. A member that is paused says nothing, and the word of one alone moves nobody.
func cutOff(entries []entry) (addresses []string) {
	suspects := suspectsAmong(entries)
	var removed []*suspect
	for len(suspects) > 0 {
		worst := slices.MaxFunc(suspects, byBlame)
		if worst.openCuts() == 0 {
			break
		}
		worst.placed = false
		removed = append(removed, worst)
	}
	for _, s := range slices.Backward(removed) {
		s.placed = true
		if s.openCuts() > 0 { // else all that it could not reach were removed after it
			s.placed = false
			addresses = append(addresses, s.member.Address())
		}
	}
	slices.Sort(addresses)
	return addresses
}

func suspectsAmong(entries []entry) (suspects []*suspect) {
	for _, e := range entries {
		if len(e.unreachable) > 0 {
			suspects = append(suspects, &suspect{entry: e, placed: true, complaints: len(e.unreachable)})
		}
	}
	for _, s := range suspects {
		own := digestOf(s.member.Address())
		for _, other := range suspects {
			if !slices.Contains(other.unreachable, own) {
				continue
			}
			s.complaints++
			if other != s && slices.Contains(s.unreachable, digestOf(other.member.Address())) {
				s.cuts = append(s.cuts, other)
			}
		}
	}
	return suspects
}

// openCuts counts the cut links of which both ends are placed.
func (s *suspect) openCuts() (count int) {
	for _, other := range s.cuts {
		if s.placed && other.placed {
			count++
		}
	}
	return count
}

// urgency is zero for a member that need not be removed. One that has given up its work comes first, so that the choice
// does not swing while complaints come and go.
func (s *suspect) urgency() int {
	switch {
	case s.openCuts() == 0:
		return 0
	case s.cutOff:
		return 2
	default:
		return 1
	}
}

// byBlame puts last the member to remove first. Where nothing else tells two apart, the junior goes.
func byBlame(a, b *suspect) int {
	return cmp.Or(
		cmp.Compare(a.urgency(), b.urgency()),
		cmp.Compare(a.openCuts(), b.openCuts()),
		cmp.Compare(a.complaints, b.complaints),
		cmp.Compare(a.since, b.since),
		cmp.Compare(a.member.Address(), b.member.Address()),
	)
}

// CutOff returns the sorted addresses of the members that are in Consul, but host nothing because they and others
// cannot reach each other. This member may be among them.
func (m *Member) CutOff() []string {
	if addresses := m.cutOff.Load(); addresses != nil && m.epoch.Load().usable() {
		return slices.Clone(*addresses)
	}
	return nil
}

func (m *Member) noteCutOff(addresses []string) {
	var before []string
	if last := m.cutOff.Swap(&addresses); last != nil {
		before = *last
	}
	if len(addresses) > 0 && !slices.Equal(addresses, before) {
		m.logger.Warn("members are cut off from their peers, and give up their work", "members", addresses)
	}
}
