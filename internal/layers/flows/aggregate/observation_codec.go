package aggregate

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/messages"
)

// wordsInObservation is how many words of Sums.observation_words each one has.
const wordsInObservation = 4

// The flags in an observation's traits, above its vantage. They are stored.
const (
	thinnedFlag = 1 << (8 + iota)
	unplacedFlag
	guestFlag
	// familyFlag says that the word for the observer holds the family. No observation has both.
	familyFlag
	presumedFlag
)

const (
	doubtsShift = 16
	viaShift    = 32
)

// ObservationCount is how many observations the sums list. Rows number them from 1.
func ObservationCount(sums *messages.Sums) int { return len(sums.SampleEnds) }

// ObservationAt reads the observation with a row's number, which must not be zero.
func ObservationAt(sums *messages.Sums, number uint32) Observation {
	words := sums.ObservationWords[wordsInObservation*(number-1):][:wordsInObservation]
	traits := words[0]
	w := Observation{
		Vantage: topology.Vantage(traits), Doubts: flow.Doubts(traits >> doubtsShift), Addresses: [2]uint64{words[2], words[3]},
		Thinned: traits&thinnedFlag != 0, Unplaced: traits&unplacedFlag != 0, Guest: traits&guestFlag != 0,
		Presumed: traits&presumedFlag != 0,
	}
	if traits&familyFlag != 0 {
		w.Family = words[1]
	} else {
		w.Observer = words[1]
	}
	if via := traits >> viaShift; via != 0 {
		w.Via = topology.Endpoint(sums.Vias[via-1])
	}
	return w
}

// IsPresumed reports whether a row of the sums stands at a presumed end.
func IsPresumed(sums *messages.Sums, row *Row) bool {
	return row.Observation != 0 && sums.ObservationWords[wordsInObservation*(row.Observation-1)]&presumedFlag != 0
}

// SampleAt returns the sample of an observation, in the memory of the sums. A router's is its lowest connections, sorted.
func SampleAt(sums *messages.Sums, number uint32) []uint32 {
	var start uint32
	if number > 1 {
		start = sums.SampleEnds[number-2]
	}
	end := sums.SampleEnds[number-1]
	return sums.Samples[start:end:end]
}

// AppendObservation adds an observation with its sample, and returns the number by which rows refer to it.
func AppendObservation(sums *messages.Sums, w *Observation, sample []uint32) uint32 {
	traits := w.traits()
	if w.Via != "" {
		sums.Vias = append(sums.Vias, string(w.Via))
		traits |= uint64(len(sums.Vias)) << viaShift
	}
	sums.ObservationWords = topology.RoomFor(sums.ObservationWords, wordsInObservation)
	sums.ObservationWords = append(sums.ObservationWords, traits, w.Observer|w.Family, w.Addresses[0], w.Addresses[1])
	sums.Samples = append(topology.RoomFor(sums.Samples, len(sample)), sample...)
	sums.SampleEnds = append(topology.Roomy(sums.SampleEnds), uint32(len(sums.Samples)))
	return uint32(ObservationCount(sums))
}

// ShareObservations gives sums the observations of others, under the same numbers. Adding more leaves the others unchanged.
func ShareObservations(to, from *messages.Sums) {
	to.ObservationWords = slices.Clip(from.ObservationWords)
	to.Vias = slices.Clip(from.Vias)
	to.Samples = slices.Clip(from.Samples)
	to.SampleEnds = slices.Clip(from.SampleEnds)
}

// upgradeObservations moves those of format 1 to the columns.
func upgradeObservations(sums *messages.Sums) {
	for _, old := range sums.Format1Observations {
		AppendObservation(sums, &Observation{
			Vantage: topology.Vantage(old.Vantage), Via: topology.Endpoint(old.Via), Observer: old.Observer,
			Addresses: [2]uint64{old.CallerAddress, old.CalleeAddress},
		}, nil)
	}
	sums.Format1Observations = nil
}

func (w *Observation) traits() uint64 {
	flags := topology.Bit(w.Thinned)*thinnedFlag | topology.Bit(w.Unplaced)*unplacedFlag | topology.Bit(w.Guest)*guestFlag
	flags |= topology.Bit(w.Presumed) * presumedFlag
	return uint64(w.Vantage) | flags | topology.Bit(w.Family != 0)*familyFlag | uint64(w.Doubts)<<doubtsShift
}

func (w Observation) hash() uint64 {
	hash := topology.Mix(topology.Mix(w.Observer|w.Family, w.Addresses[0])+w.traits(), w.Addresses[1])
	if w.Via != "" {
		hash ^= xxh3.HashString(string(w.Via))
	}
	return hash
}
