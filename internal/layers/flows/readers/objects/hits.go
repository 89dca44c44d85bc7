package objects

import (
	"bytes"
	"regexp"

	"github.com/go-faster/jx"
)

// Records of any shape may come in an answer of Elasticsearch or OpenSearch, each as the _source of a hit.
var (
	answerStart = regexp.MustCompile(`^\{\s*"(took|_scroll_id|pit_id|timed_out|_shards|hits)"`)
	hitsStart   = regexp.MustCompile(`"hits"\s*:\s*\[`)
	hitStart    = regexp.MustCompile(`^\{\s*"_(index|id|type|score|shard|source)"`)
)

// hitsDepth is how many objects lie round the list of hits.
const hitsDepth = 2

// firstKeyIn spares nearly all records the patterns.
func firstKeyIn(object []byte, letters string) bool {
	for _, char := range object[min(1, len(object)):] {
		if char > '"' {
			return bytes.IndexByte([]byte(letters), char) >= 0
		}
	}
	return false
}

// beforeHits returns the size of an answer up to its first hit, or zero for any other object.
func beforeHits(data []byte) int {
	const farthest = 64 << 10
	if !firstKeyIn(data, "t_ph") || !answerStart.Match(data[:min(len(data), 64)]) {
		return 0
	}
	if list := hitsStart.FindIndex(data[:min(len(data), farthest)]); list != nil {
		return list[1]
	}
	return 0
}

// sourceOf returns the record in a hit, and any other object as it is.
func sourceOf(object []byte) []byte {
	if !firstKeyIn(object, "_") || !hitStart.Match(object[:min(len(object), 64)]) {
		return object
	}
	source := object
	_ = jx.DecodeBytes(object).ObjBytes(func(in *jx.Decoder, key []byte) error { // a fault comes again
		raw, err := in.Raw()
		if err == nil && string(key) == "_source" {
			source = bytes.TrimSpace(raw)
		}
		return err
	})
	return source
}
