package objects

import (
	"regexp"
	"strings"
)

// Records of any shape may come in an answer of Elasticsearch or OpenSearch, each as the _source of a hit.
var (
	answerStart = regexp.MustCompile(`^\{\s*"(took|_scroll_id|pit_id|timed_out|_shards|hits)"`)
	hitsStart   = regexp.MustCompile(`"hits"\s*:\s*\[`)
)

// hitsDepth is how many objects lie round the list of hits.
const hitsDepth = 2

// beforeHits returns the size of an answer up to its first hit, or zero for any other object.
func beforeHits(data []byte) int {
	const farthest = 64 << 10
	if !mayBeAnswer(data) || !answerStart.Match(data[:min(len(data), 64)]) {
		return 0
	}
	if list := hitsStart.FindIndex(data[:min(len(data), farthest)]); list != nil {
		return list[1]
	}
	return 0
}

// mayBeAnswer goes by the first letter of the first key, which spares most records the patterns.
func mayBeAnswer(object []byte) bool {
	for _, char := range object[min(1, len(object)):] {
		if char > '"' {
			return strings.IndexByte("t_ph", char) >= 0
		}
	}
	return false
}
