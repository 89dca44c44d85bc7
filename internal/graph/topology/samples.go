package topology

import (
	"math"
	"math/bits"
	"slices"

	"github.com/svcmap/svcmap/internal/base/prefetch"
)

const (
	// sampleSize is how many glimpses of a family are judged. A sample of this size is taken to be incomplete.
	sampleSize = 256
	// crowdedSample is the size at which a family's sample is trimmed. Until then nothing is sorted.
	crowdedSample = sampleSize * 3 / 2
	// routerSampleSize is how many connections a router's sample keeps. No decision looks at more.
	routerSampleSize = 64
)

// Samples keeps, for each witness, the connections with the lowest hashes. Every logger of a connection gives it the
// same hash, so samples can be compared, and they come out the same in any order of merging.
//
// A router's sample is a sorted set of those hashes. A family's is packed glimpses in no order: at least the lowest
// sampleSize, and perhaps some more.
type Samples struct {
	// words holds all samples, each in a region whose size is a power of two.
	words []uint32
	// regions goes by witness.
	regions []region
	// vacant lists the starts of the regions that were outgrown, by the logarithm of their size.
	vacant [16][]uint32
	held   int
}

type region struct {
	start uint32
	// excluded is how many of the highest hashes are known to be too high for the sample.
	excluded         uint32
	used, size, held uint16
}

// Len is the number of glimpses and connections held.
func (s *Samples) Len() int { return s.held }

// Reset forgets all, keeping the memory.
func (s *Samples) Reset() { *s = Samples{words: s.words[:0], regions: s.regions[:0]} }

// of returns a witness's sample, which holds until the next change.
func (s *Samples) of(witness uint32) []uint32 {
	if int(witness) >= len(s.regions) {
		return nil
	}
	return s.in(&s.regions[witness])
}

// Fetch asks for the memory that says where a witness's sample is.
func (s *Samples) Fetch(witness uint32) {
	if int(witness) < len(s.regions) {
		prefetch.Both(&s.regions[witness], &s.regions[witness])
	}
}

// FetchEnd asks for the memory at the end of a witness's sample. It should come a while after Fetch.
func (s *Samples) FetchEnd(witness uint32) {
	if sample := s.of(witness); len(sample) > 0 {
		prefetch.Both(&sample[len(sample)-1], &sample[len(sample)-1])
	}
}

func (s *Samples) in(r *region) []uint32 { return s.words[r.start:][:r.used] }

func (s *Samples) region(witness uint32) *region {
	for int(witness) >= len(s.regions) {
		s.regions = append(Roomy(s.regions), region{})
	}
	return &s.regions[witness]
}

// reserve makes room in a region for more words.
func (s *Samples) reserve(r *region, more int) {
	if int(r.used)+more > int(r.size) {
		s.move(r, bits.Len(uint(int(r.used)+more-1)))
	}
}

func (s *Samples) move(r *region, logSize int) {
	start := uint32(len(s.words))
	if last := len(s.vacant[logSize]) - 1; last >= 0 {
		start = s.vacant[logSize][last]
		s.vacant[logSize] = s.vacant[logSize][:last]
	} else {
		s.words = roomFor(s.words, 1<<logSize)[:len(s.words)+1<<logSize]
	}
	if r.size > 0 {
		copy(s.words[start:], s.in(r))
		outgrown := &s.vacant[bits.TrailingZeros16(r.size)]
		*outgrown = append(*outgrown, r.start)
	}
	r.start = start
	r.size = 1 << logSize
}

// AddConnection offers a connection to the sample of a router, and reports whether that changed it.
func (s *Samples) AddConnection(witness, connection uint32) bool {
	r := s.region(witness)
	at, found := slices.BinarySearch(s.in(r), connection)
	if found || at == routerSampleSize {
		return false
	}
	if r.used < routerSampleSize {
		s.reserve(r, 1)
		r.used++
		s.held++
	}
	sample := s.in(r)
	copy(sample[at+1:], sample[at:])
	sample[at] = connection
	return true
}

// Add offers a glimpse to the sample of a family.
func (s *Samples) Add(witness uint32, g *Glimpse) {
	var packed [mostGlimpseWords]uint32
	s.addPacked(s.region(witness), g.appendTo(packed[:0]))
}

func (s *Samples) addPacked(r *region, glimpse []uint32) (taken bool) {
	if glimpse[0] > math.MaxUint32-r.excluded {
		return false
	}
	s.reserve(r, len(glimpse))
	copy(s.words[r.start+uint32(r.used):], glimpse)
	r.used += uint16(len(glimpse))
	r.held++
	s.held++
	if r.held == crowdedSample {
		s.trim(r)
	}
	return true
}

// merge adds a stored sample to that of a witness, and reports whether that may have changed it.
func (s *Samples) merge(witness uint32, vantage Vantage, sample []uint32) (changed bool) {
	if len(sample) == 0 {
		return false
	}
	if vantage == AtRouter {
		for _, connection := range sample {
			changed = s.AddConnection(witness, connection) || changed
		}
		return changed
	}
	r := s.region(witness)
	if r.used == 0 {
		s.reserve(r, len(sample))
	}
	for len(sample) > 0 {
		size := glimpseWords(sample)
		changed = s.addPacked(r, sample[:size]) || changed
		sample = sample[size:]
	}
	return changed
}

// trim drops the glimpses that cannot be among the lowest.
func (s *Samples) trim(r *region) {
	sample := s.in(r)
	connections := make([]uint32, 0, crowdedSample)
	for rest := sample; len(rest) > 0; rest = rest[glimpseWords(rest):] {
		connections = append(connections, rest[0])
	}
	slices.Sort(connections)
	highest := connections[sampleSize-1]
	kept := sample[:0]
	held := 0
	if connections[(sampleSize+crowdedSample)/2] == highest { // too many records of one connection to keep them all
		for _, g := range lowestGlimpses(nil, sample) {
			kept = g.appendTo(kept)
		}
		held = sampleSize
		sample = nil
	}
	for len(sample) > 0 {
		size := glimpseWords(sample)
		if sample[0] <= highest {
			kept = append(kept, sample[:size]...)
			held++
		}
		sample = sample[size:]
	}
	s.held -= int(r.held) - held
	r.held = uint16(held)
	r.used = uint16(len(kept))
	r.excluded = math.MaxUint32 - highest
}

// lowestGlimpses returns, sorted, the part of a family's sample that no order of merging changes. It reuses the room.
func lowestGlimpses(room []Glimpse, sample []uint32) []Glimpse {
	glimpses := appendGlimpses(room[:0], sample)
	slices.SortFunc(glimpses, Glimpse.compare)
	return glimpses[:min(len(glimpses), sampleSize)]
}

// noCutoff is above every hash of a connection.
const noCutoff = math.MaxUint32 + 1

// cutoff returns the hash below which a sorted sample with room for so many lacks nothing.
func cutoff(connections []uint32, room int) uint64 {
	if len(connections) < room {
		return noCutoff
	}
	return uint64(connections[room-1])
}
