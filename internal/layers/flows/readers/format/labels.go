package format

import (
	"hash/maphash"
	"strings"

	"github.com/svcmap/svcmap/internal/base/prefetch"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// The bounds of a cache. A full one starts again.
const (
	minLabelSlots, maxLabelSlots = 1 << 6, 1 << 18
	maxTextBytes                 = 8 << 20
)

// labelCache is an open-addressed table. It is seldom in the processor's cache, so the labels of a batch are looked up
// together, long after their slots were asked for.
type labelCache struct {
	slots []labelSlot
	used  int
	seed  maphash.Seed
	// There are far more pairs of names than names, so the slots share their texts.
	texts     map[string]string
	textBytes int
	// wanted is by record, and holds for those whose labels point to pending.
	wanted  [batchSize]wantedLabels
	pending flow.Labels
}

type labelSlot struct {
	hash   uint64
	labels *flow.Labels
}

type wantedLabels struct {
	hash  uint64
	texts [4][]byte
	roles flow.Roles
}

// Labels returns nil if all the texts are empty, and otherwise a stand-in for the record that Next returned.
// The sink gets a shared value in its place.
func (b *Batch) Labels(srcNetwork, dstNetwork, srcName, dstName []byte) *flow.Labels {
	return b.LabelsWith(flow.Roles{}, srcNetwork, dstNetwork, srcName, dstName)
}

// LabelsWith is Labels for a record that says more of its ends.
func (b *Batch) LabelsWith(roles flow.Roles, srcNetwork, dstNetwork, srcName, dstName []byte) *flow.Labels {
	plain := roles == flow.Roles{}
	if plain && len(srcNetwork)+len(dstNetwork)+len(srcName)+len(dstName) == 0 {
		return nil
	}
	if b.labels == nil {
		b.labels = &labelCache{seed: maphash.MakeSeed()}
		b.labels.restart()
	}
	c := b.labels
	w := &c.wanted[b.count%batchSize]
	w.hash = c.hash(c.hash(c.hash(c.hash(0, srcNetwork), dstNetwork), srcName), dstName) | 1
	w.roles = roles
	if !plain {
		w.hash += maphash.Comparable(c.seed, roles) &^ 1
	}
	prefetch.Both(&c.slots[w.hash>>1&uint64(len(c.slots)-1)], w)
	w.texts[0], w.texts[1] = append(w.texts[0][:0], srcNetwork...), append(w.texts[1][:0], dstNetwork...)
	w.texts[2], w.texts[3] = append(w.texts[2][:0], srcName...), append(w.texts[3][:0], dstName...)
	b.labelled = true
	return &c.pending
}

// share replaces the stand-ins of a batch of records.
func (c *labelCache) share(records []flow.Record) {
	for i := range records {
		if records[i].Labels != &c.pending {
			continue
		}
		if 2*c.used >= len(c.slots) || c.textBytes > maxTextBytes {
			c.restart()
		}
		w := &c.wanted[i]
		slot := c.find(w.hash)
		if slot.hash == 0 {
			slot.hash = w.hash
			c.used++
			slot.labels = &flow.Labels{SrcNetwork: c.text(w.texts[0]), DstNetwork: c.text(w.texts[1]), SrcName: c.text(w.texts[2]), DstName: c.text(w.texts[3])}
			slot.labels.Roles = w.roles
		}
		records[i].Labels = slot.labels
		prefetch.Both(slot.labels, w)
	}
}

func (c *labelCache) restart() {
	c.slots = make([]labelSlot, min(max(4*len(c.slots), minLabelSlots), maxLabelSlots))
	c.used = 0
	c.texts = map[string]string{}
	c.textBytes = 0
}

// hash adds a text to the hash of those before it.
func (c *labelCache) hash(before uint64, text []byte) uint64 {
	before *= 0x9e3779b97f4a7c15
	if len(text) == 0 {
		return before
	}
	return before + maphash.Bytes(c.seed, text)
}

// find returns the slot with a hash, or else an empty one.
func (c *labelCache) find(hash uint64) *labelSlot {
	for i := hash >> 1; ; i++ {
		if slot := &c.slots[i&uint64(len(c.slots)-1)]; slot.hash == hash || slot.hash == 0 {
			return slot
		}
	}
}

func (c *labelCache) text(written []byte) string {
	const entryOverhead = 64
	text, known := c.texts[string(written)]
	if !known {
		text = validText(written)
		c.texts[string(written)] = text
		c.textBytes = c.textBytes + 2*len(written) + entryOverhead
	}
	return text
}

// Qualified returns "scope/name", or name alone if either is empty. The text lasts until the next call of Next.
func (b *Batch) Qualified(scope, name []byte) []byte {
	if len(scope) == 0 || len(name) == 0 {
		return name
	}
	return b.Joined(scope, '/', name)
}

// Joined returns two texts with a separator between them, which lasts until the next call of Next.
func (b *Batch) Joined(first []byte, separator byte, second []byte) []byte {
	start := len(b.joined)
	b.joined = append(append(append(b.joined, first...), separator), second...)
	return b.joined[start:]
}

// validText trims text, and repairs what protobuf would refuse to store.
func validText(text []byte) string {
	return strings.ToValidUTF8(strings.TrimSpace(string(text)), "\uFFFD")
}
