package format

import (
	"encoding/binary"
	"strings"

	"github.com/svcmap/svcmap/internal/flow"
)

// labelCacheSize bounds the bytes that a cache holds. A full cache starts again.
const labelCacheSize = 16 << 20

type labelCache struct {
	known map[string]*flow.Labels
	size  int
	key   []byte
}

// Labels returns a shared value that holds the given texts, or nil if all are empty.
func (b *Batch) Labels(srcNetwork, dstNetwork, srcName, dstName []byte) *flow.Labels {
	if len(srcNetwork)+len(dstNetwork)+len(srcName)+len(dstName) == 0 {
		return nil
	}
	cache := &b.labels
	cache.key = cache.key[:0]
	for _, text := range [...][]byte{srcNetwork, dstNetwork, srcName, dstName} {
		cache.key = append(binary.AppendUvarint(cache.key, uint64(len(text))), text...)
	}
	labels := cache.known[string(cache.key)]
	if labels == nil {
		labels = &flow.Labels{
			SrcNetwork: validText(srcNetwork), DstNetwork: validText(dstNetwork),
			SrcName: validText(srcName), DstName: validText(dstName),
		}
		cache.add(labels)
	}
	return labels
}

func (c *labelCache) add(labels *flow.Labels) {
	const entryOverhead = 128
	if c.size += 2*len(c.key) + entryOverhead; c.known == nil || c.size > labelCacheSize {
		c.known, c.size = map[string]*flow.Labels{}, 0
	}
	c.known[string(c.key)] = labels
}

// validText trims text, and repairs what protobuf would refuse to store.
func validText(text []byte) string {
	return strings.ToValidUTF8(strings.TrimSpace(string(text)), "\uFFFD")
}
