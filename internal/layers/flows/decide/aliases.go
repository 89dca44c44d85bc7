package decide

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// The subject is the source of a pair with an address that has holders. Its one fact has the ports of all the period's
// rows, and in its detail each link that they have ever been renamed to. Both only grow.
//
// With that, any window can withdraw what it said under another name before it was last loaded. It also passes the
// ports on to all those links, since ports that are merged cannot be taken apart again by window.

// aliased is a pair as it was summed, with the windows in which it is each link.
type aliased struct {
	pair
	links map[link]windowSet
}

type aliasedList struct {
	pairs   []aliased
	sources topology.Interner[uint64]
}

// add notes that the rows of a pair are a link in the pair's windows.
func (l *aliasedList) add(raw pair, as link) {
	i := int(l.sources.ID(raw.source))
	if i == len(l.pairs) {
		l.pairs = append(l.pairs, aliased{pair: raw, links: map[link]windowSet{}})
	}
	a := &l.pairs[i]
	a.use = a.use.with(raw.use)
	a.windows = a.windows.with(raw.windows)
	a.links[as] = a.links[as].with(raw.windows)
}

// askAliases returns the pairs, with the renamed ones replaced by one for each of their links.
func (c *consultation) askAliases(pairs []pair, renamed []aliased) ([]pair, error) {
	if len(renamed) == 0 {
		return pairs, nil
	}
	s := c.step(Aliases, len(renamed))
	replaced := make(map[uint64]bool, len(renamed))
	for i := range renamed {
		a := &renamed[i]
		replaced[a.source] = true
		f := nobody.fact(0, 0, 0, uint64(a.use))
		f.setText(packLinks(append(slices.Collect(maps.Keys(a.links)), a.link)), "")
		s.tell(a.source, &f)
	}
	if err := s.send(); err != nil {
		return nil, err
	}
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(p pair) bool { return replaced[p.source] })
	for i := range renamed {
		a := &renamed[i]
		for _, as := range unpackLinks(string(s.told(i))) {
			p := pair{sender: a.sender, link: as, source: a.source, withdrawn: true}
			if p.presumed() {
				p.use = portUse(s.value(i))
			}
			if windows, used := a.links[as]; used {
				p.windows = windows
				p.withdrawn = false
			}
			pairs = append(pairs, p)
		}
	}
	return pairs, nil
}

const linkBytes = 20

// packLinks gives the same text for the same set.
func packLinks(links []link) string {
	each := make([][linkBytes]byte, len(links))
	for i, l := range links {
		le.PutUint64(each[i][0:], l.caller)
		le.PutUint64(each[i][8:], l.callee)
		le.PutUint32(each[i][16:], uint32(l.traits))
	}
	slices.SortFunc(each, func(a, b [linkBytes]byte) int { return slices.Compare(a[:], b[:]) })
	packed := make([]byte, 0, linkBytes*len(each))
	for _, one := range slices.Compact(each) {
		packed = append(packed, one[:]...)
	}
	return string(packed)
}

func unpackLinks(packed string) (links []link) {
	for rest := []byte(packed); len(rest) >= linkBytes; rest = rest[linkBytes:] {
		links = append(links, link{le.Uint64(rest), le.Uint64(rest[8:]), traits(le.Uint32(rest[16:]))})
	}
	return links
}

func mergeAliases(known, sent *fact) {
	mergeUse(known, sent)
	if known.detail() != sent.detail() {
		known.setText(packLinks(unpackLinks(known.detail()+sent.detail())), known.told())
	}
}

func decideAliases(h *horizon) summary {
	for _, f := range h.facts {
		if f.period == h.period && f.told() != f.detail() {
			h.revise(f.fact, 0, f.detail(), windowSet{})
		}
	}
	return nil
}
