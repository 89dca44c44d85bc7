package topology

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/messages"
)

// wordsInWitness is how many words of Sums.witness_words each one has.
const wordsInWitness = 4

// The flags in a witness's traits, above its vantage. They are stored.
const (
	thinnedFlag = 1 << (8 + iota)
	unplacedFlag
	guestFlag
	// familyFlag says that the word for the observer holds the family. No witness has both.
	familyFlag
)

const (
	doubtsShift = 16
	viaShift    = 32
)

// WitnessCount is how many witnesses the sums list. Rows number them from 1.
func WitnessCount(sums *messages.Sums) int { return len(sums.SampleEnds) }

// WitnessAt reads the witness with a row's number, which must not be zero.
func WitnessAt(sums *messages.Sums, number uint32) Witness {
	words := sums.WitnessWords[wordsInWitness*(number-1):][:wordsInWitness]
	traits := words[0]
	w := Witness{
		Vantage: Vantage(traits), Doubts: flow.Doubts(traits >> doubtsShift), Addresses: [2]uint64{words[2], words[3]},
		Thinned: traits&thinnedFlag != 0, Unplaced: traits&unplacedFlag != 0, Guest: traits&guestFlag != 0,
	}
	if traits&familyFlag != 0 {
		w.Family = words[1]
	} else {
		w.Observer = words[1]
	}
	if via := traits >> viaShift; via != 0 {
		w.Via = Endpoint(sums.Vias[via-1])
	}
	return w
}

// SampleAt returns the sample of a witness, in the memory of the sums. A router's is its lowest connections, sorted.
func SampleAt(sums *messages.Sums, number uint32) []uint32 {
	var start uint32
	if number > 1 {
		start = sums.SampleEnds[number-2]
	}
	end := sums.SampleEnds[number-1]
	return sums.Samples[start:end:end]
}

// AppendWitness adds a witness with its sample, and returns the number by which rows refer to it.
func AppendWitness(sums *messages.Sums, w *Witness, sample []uint32) uint32 {
	traits := w.traits()
	if w.Via != "" {
		sums.Vias = append(sums.Vias, string(w.Via))
		traits |= uint64(len(sums.Vias)) << viaShift
	}
	sums.WitnessWords = RoomFor(sums.WitnessWords, wordsInWitness)
	sums.WitnessWords = append(sums.WitnessWords, traits, w.Observer|w.Family, w.Addresses[0], w.Addresses[1])
	sums.Samples = append(RoomFor(sums.Samples, len(sample)), sample...)
	sums.SampleEnds = append(Roomy(sums.SampleEnds), uint32(len(sums.Samples)))
	return uint32(WitnessCount(sums))
}

// ShareWitnesses gives sums the witnesses of others, under the same numbers. Adding more leaves the others unchanged.
func ShareWitnesses(to, from *messages.Sums) {
	to.WitnessWords = slices.Clip(from.WitnessWords)
	to.Vias = slices.Clip(from.Vias)
	to.Samples = slices.Clip(from.Samples)
	to.SampleEnds = slices.Clip(from.SampleEnds)
}

// upgradeWitnesses moves those of format 1 to the columns.
func upgradeWitnesses(sums *messages.Sums) {
	for _, old := range sums.Format1Witnesses {
		AppendWitness(sums, &Witness{
			Vantage: Vantage(old.Vantage), Via: Endpoint(old.Via), Observer: old.Observer,
			Addresses: [2]uint64{old.CallerAddress, old.CalleeAddress},
		}, nil)
	}
	sums.Format1Witnesses = nil
}

func (w *Witness) traits() uint64 {
	flags := Bit(w.Thinned)*thinnedFlag | Bit(w.Unplaced)*unplacedFlag | Bit(w.Guest)*guestFlag
	return uint64(w.Vantage) | flags | Bit(w.Family != 0)*familyFlag | uint64(w.Doubts)<<doubtsShift
}

func (w Witness) hash() uint64 {
	hash := Mix(Mix(w.Observer|w.Family, w.Addresses[0])+w.traits(), w.Addresses[1])
	if w.Via != "" {
		hash ^= xxh3.HashString(string(w.Via))
	}
	return hash
}
