package format

import (
	"hash/maphash"
	"strings"

	"github.com/svcmap/svcmap/internal/flow"
)

// The bounds of a cache. A full one starts again.
const (
	minLabelSlots, maxLabelSlots = 1 << 6, 1 << 18
	maxTextBytes                 = 8 << 20
)

// labelCache is an open-addressed table. Its slots are small, so that they stay in the processor's cache.
type labelCache struct {
	slots []labelSlot
	used  int
	seed  maphash.Seed
	// There are far more pairs of names than names, so the slots share their texts.
	texts     map[string]string
	textBytes int
}

type labelSlot struct {
	hash   uint64
	labels *flow.Labels
}

// Labels returns a shared value that holds the given texts, or nil if all are empty.
func (b *Batch) Labels(srcNetwork, dstNetwork, srcName, dstName []byte) *flow.Labels {
	if len(srcNetwork)+len(dstNetwork)+len(srcName)+len(dstName) == 0 {
		return nil
	}
	c := &b.labels
	if 2*c.used >= len(c.slots) || c.textBytes > maxTextBytes {
		slots := make([]labelSlot, min(max(4*len(c.slots), minLabelSlots), maxLabelSlots))
		*c = labelCache{slots: slots, texts: map[string]string{}, seed: maphash.MakeSeed()}
	}
	hash := c.hash(c.hash(c.hash(c.hash(0, srcNetwork), dstNetwork), srcName), dstName) | 1
	slot := c.find(hash)
	if slot.hash == 0 {
		slot.hash, c.used = hash, c.used+1
		slot.labels = &flow.Labels{SrcNetwork: c.text(srcNetwork), DstNetwork: c.text(dstNetwork), SrcName: c.text(srcName), DstName: c.text(dstName)}
	}
	return slot.labels
}

// hash adds a text to the hash of those before it.
func (c *labelCache) hash(before uint64, text []byte) uint64 {
	if before *= 0x9e3779b97f4a7c15; len(text) == 0 {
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
		c.texts[string(written)], c.textBytes = text, c.textBytes+2*len(written)+entryOverhead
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
