package format

import (
	"encoding/binary"
	"hash/maphash"
	"strings"

	"github.com/svcmap/svcmap/internal/flow"
)

// labelCacheSize bounds the bytes that a cache holds. A full cache starts again.
const labelCacheSize = 16 << 20

type labelCache struct {
	// known is by a seeded hash of the texts. There are far more pairs than texts, so the pairs share those.
	known map[uint64]*flow.Labels
	texts map[string]string
	seed  maphash.Seed
	size  int
	key   []byte
}

// Labels returns a shared value that holds the given texts, or nil if all are empty.
func (b *Batch) Labels(srcNetwork, dstNetwork, srcName, dstName []byte) *flow.Labels {
	const entrySize = 96
	if len(srcNetwork)+len(dstNetwork)+len(srcName)+len(dstName) == 0 {
		return nil
	}
	c := &b.labels
	if c.known == nil || c.size > labelCacheSize {
		*c = labelCache{known: map[uint64]*flow.Labels{}, texts: map[string]string{}, seed: maphash.MakeSeed()}
	}
	c.key = c.key[:0]
	for _, text := range [...][]byte{srcNetwork, dstNetwork, srcName, dstName} {
		c.key = append(binary.AppendUvarint(c.key, uint64(len(text))), text...)
	}
	hash := maphash.Bytes(c.seed, c.key)
	labels := c.known[hash]
	if labels == nil {
		labels = &flow.Labels{SrcNetwork: c.text(srcNetwork), DstNetwork: c.text(dstNetwork), SrcName: c.text(srcName), DstName: c.text(dstName)}
		c.known[hash], c.size = labels, c.size+entrySize
	}
	return labels
}

func (c *labelCache) text(written []byte) string {
	const entryOverhead = 64
	text, known := c.texts[string(written)]
	if !known {
		text = validText(written)
		c.texts[string(written)], c.size = text, c.size+2*len(written)+entryOverhead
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
