package aggregate

import (
	"math"
	"math/bits"
	"slices"

	"github.com/svcmap/svcmap/internal/base/prefetch"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

const (
	// sampleSize is how many glimpses of a family are judged. A sample of this size is taken to be incomplete.
	sampleSize = 256
	// crowdedSample is the size at which a family's sample is trimmed. Until then nothing is sorted.
	crowdedSample = sampleSize * 3 / 2
	// routerSampleSize is how many connections a router's sample keeps. No decision looks at more.
	routerSampleSize = 64
)

// Samples keeps, for each observation, the connections with the lowest hashes. Every logger of a connection gives it the
// same hash, so samples can be compared, and they come out the same in any order of merging.
//
// A router's sample is a sorted set of those hashes. A family's is packed glimpses in no order: at least the lowest
// sampleSize, and perhaps some more.
type Samples struct {
	// words holds all samples, each in a region whose size is a power of two.
	words []uint32
	// regions goes by observation.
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

// highest is the greatest hash that may belong in the sample.
func (r *region) highest() uint32 { return math.MaxUint32 - r.excluded }

func (r *region) admits(connection uint32) bool { return connection <= r.highest() }

// Len is the number of glimpses and connections held.
func (s *Samples) Len() int { return s.held }

// Reset forgets all, keeping the memory.
func (s *Samples) Reset() { *s = Samples{words: s.words[:0], regions: s.regions[:0]} }

// of returns an observation's sample, which holds until the next change.
func (s *Samples) of(observation uint32) []uint32 {
	if int(observation) >= len(s.regions) {
		return nil
	}
	return s.in(&s.regions[observation])
}

// Fetch asks for the memory that says where an observation's sample is.
func (s *Samples) Fetch(observation uint32) {
	if int(observation) < len(s.regions) {
		prefetch.Both(&s.regions[observation], &s.regions[observation])
	}
}

// FetchEnd asks for the memory at the end of an observation's sample. It should come a while after Fetch.
func (s *Samples) FetchEnd(observation uint32) {
	if sample := s.of(observation); len(sample) > 0 {
		prefetch.Both(&sample[len(sample)-1], &sample[len(sample)-1])
	}
}

func (s *Samples) in(r *region) []uint32 { return s.words[r.start:][:r.used] }

func (s *Samples) region(observation uint32) *region {
	for int(observation) >= len(s.regions) {
		s.regions = append(topology.Roomy(s.regions), region{})
	}
	return &s.regions[observation]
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
		s.words = topology.RoomFor(s.words, 1<<logSize)[:len(s.words)+1<<logSize]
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
func (s *Samples) AddConnection(observation, connection uint32) bool {
	r := s.region(observation)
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
func (s *Samples) Add(observation uint32, g *Glimpse) {
	if r := s.region(observation); r.admits(g.Connection) {
		var packed [mostGlimpseWords]uint32
		s.addPacked(r, g.appendTo(packed[:0]))
	}
}

func (s *Samples) addPacked(r *region, glimpse []uint32) (taken bool) {
	if !r.admits(glimpse[0]) {
		return false
	}
	s.reserve(r, len(glimpse))
	end := s.words[r.start+uint32(r.used):][:len(glimpse)]
	for i, word := range glimpse { //nolint:staticcheck // copy is slower for so few words
		end[i] = word
	}
	r.used += uint16(len(glimpse))
	r.held++
	s.held++
	if r.held == crowdedSample {
		s.trim(r)
	}
	return true
}

// merge adds a stored sample to that of an observation, and reports whether that may have changed it.
func (s *Samples) merge(observation uint32, vantage topology.Vantage, sample []uint32) (changed bool) {
	if len(sample) == 0 {
		return false
	}
	if vantage == topology.AtRouter {
		for _, connection := range sample {
			changed = s.AddConnection(observation, connection) || changed
		}
		return changed
	}
	r := s.region(observation)
	if r.used == 0 && len(sample) < leastGlimpseWords*crowdedSample { // too few to be trimmed
		s.reserve(r, len(sample))
		r.used = uint16(copy(s.words[r.start:], sample))
		for ; len(sample) > 0; sample = sample[glimpseWords(sample):] {
			r.held++
		}
		s.held += int(r.held)
		return true
	}
	for len(sample) > 0 {
		size := glimpseWords(sample)
		changed = s.addPacked(r, sample[:size]) || changed
		sample = sample[size:]
	}
	return changed
}

// trim drops glimpses that cannot be among the lowest. Hashes are spread evenly, so to count them by their top bits
// nearly always finds a bound, and nothing is sorted.
func (s *Samples) trim(r *region) {
	const topBits = 7
	sample := s.in(r)
	shift := max(bits.Len32(r.highest())-topBits, 0)
	var counts [1 << topBits]int
	for rest := sample; len(rest) > 0; rest = rest[glimpseWords(rest):] {
		counts[rest[0]>>shift]++
	}
	var held, buckets int
	for ; held < sampleSize; buckets++ {
		held += counts[buckets]
	}
	highest := min(uint32(buckets)<<shift-1, r.highest())
	kept := sample[:0]
	if held < (sampleSize+crowdedSample)/2 {
		kept = dropAbove(sample, highest)
	} else { // many records are of one connection
		for _, g := range lowestGlimpses(nil, sample) {
			kept = g.appendTo(kept)
			highest = g.Connection
		}
		held = sampleSize
	}
	s.held -= int(r.held) - held
	r.held = uint16(held)
	r.used = uint16(len(kept))
	r.excluded = math.MaxUint32 - highest
}

// dropAbove removes, in place, the glimpses of higher connections.
func dropAbove(sample []uint32, highest uint32) []uint32 {
	kept := sample[:0]
	for len(sample) > 0 {
		size := glimpseWords(sample)
		if sample[0] <= highest {
			kept = append(kept, sample[:size]...)
		}
		sample = sample[size:]
	}
	return kept
}

// lowestGlimpses returns, sorted, the part of a family's sample that no order of merging changes. It reuses the room.
func lowestGlimpses(room []Glimpse, sample []uint32) []Glimpse {
	glimpses := appendGlimpses(room[:0], sample)
	slices.SortFunc(glimpses, Glimpse.compare)
	return glimpses[:min(len(glimpses), sampleSize)]
}

// noCutoff is above every hash of a connection.
const noCutoff = math.MaxUint32 + 1
