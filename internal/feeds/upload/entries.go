package upload

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"
)

// An entry is a claim that leads from some content to the line of a piece that has it. One for each line would cost
// more than the map, so a piece has them only where another input is likely to look: at its first line, after each
// header and each repeat, near its ends, and at runs of lines that are chosen by their hashes, as any other input
// chooses them.
const (
	// anchorEvery is how many lines there are to a chosen run.
	anchorEvery = 1024
	// A small piece may have no such run. So it also has entries for its storedRuns lowest hashes, and looks for its
	// soughtRuns lowest, and for its first soughtLines lines.
	storedRuns, soughtRuns, soughtLines = 3, 12, 8
)

// probe is a line at which a piece looks for an entry.
type probe struct {
	line int
	name string
	// opens is set for the first line of the piece, or one after a header.
	opens bool
	// enters is set if the piece is to have this entry itself, should nobody have it.
	enters bool
}

func lineProbe(t *text, line int) probe {
	return probe{line: line, name: lineEntry(t.line(line))}
}

func lineEntry(line []byte) string { return entryClaim + "l" + nameOf(xxh3.Hash128(clipped(line))) }

func runEntry(hash uint64) string { return entryClaim + "r" + strconv.FormatUint(hash, 36) }

// probesOf lists where to look for the lines of a piece in other pieces.
func probesOf(t *text) (probes []probe) {
	all := t.hashes()
	afterHeader := false
	for line := range all.lines() {
		isHeader := all.at(line) == headerHash
		if !isHeader && (afterHeader || line < soughtLines) {
			next := lineProbe(t, line)
			next.opens = afterHeader || line == 0
			next.enters = next.opens
			probes = append(probes, next)
		}
		afterHeader = isHeader
	}
	for rank, run := range lowRuns(all) {
		enters := rank < storedRuns || run.hash <= anchorHash
		probes = append(probes, probe{line: run.line, name: runEntry(run.hash), enters: enters})
	}
	return probes
}

// probesAtEnds finds an input that ends with the lines with which this one starts, or the reverse, however few they
// are: exports of ranges that overlap.
//
// The lowest run in that stretch is lower than all before it in the one input, and than all after it in the other. So
// both choose it by taking each run that is the lowest so far, from their ends inwards. That makes about seven.
func probesAtEnds(t *text) (probes []probe) {
	all := t.hashes()
	inwards := func(line, step int) {
		lowest := uint64(math.MaxUint64)
		for ; line >= 0 && line <= all.lines()-runLength && lowest > anchorHash; line += step {
			if hash := runHash(all, line); hash < lowest {
				lowest = hash
				probes = append(probes, probe{line: line, name: runEntry(hash), enters: true})
			}
		}
	}
	if t.piece.After == "" {
		inwards(0, 1)
	}
	inwards(all.lines()-runLength, -1)
	// A stretch that is shorter than a run has the first line of one input and the last of the other.
	for back, content := range t.lastLines(min(runLength-1, all.lines())) {
		if line := all.lines() - 1 - back; all.at(line) != headerHash {
			probes = append(probes, probe{line: line, name: lineEntry(content), enters: back == 0})
		}
	}
	return probes
}

// runHash has an odd factor, which loses no bit and lets every line hash decide the highest ones.
func runHash(all lineHashes, line int) uint64 { return all.run(line) * 0x9e3779b97f4a7c15 }

const anchorHash = math.MaxUint64 / anchorEvery

type hashedRun struct {
	hash uint64
	line int
}

// lowRuns returns the distinct runs that are anchors or among the soughtRuns lowest, the lowest first.
func lowRuns(all lineHashes) (runs []hashedRun) {
	// This share of the hashes nearly always holds the lowest, and spares sorting the rest.
	limit := uint64(math.MaxUint64)
	if share := all.lines() / (4 * soughtRuns); share > 1 {
		limit /= uint64(min(share, anchorEvery))
	}
	for line := range all.lines() - runLength + 1 {
		if hash := runHash(all, line); hash <= limit {
			runs = append(runs, hashedRun{hash, line})
		}
	}
	slices.SortStableFunc(runs, func(a, b hashedRun) int { return cmp.Compare(a.hash, b.hash) })
	runs = slices.CompactFunc(runs, func(a, b hashedRun) bool { return a.hash == b.hash })
	for len(runs) > soughtRuns && runs[len(runs)-1].hash > anchorHash {
		runs = runs[:len(runs)-1]
	}
	return runs
}

func encodeEntry(piece string, line int) []byte {
	return append(binary.AppendUvarint(nil, uint64(line)), piece...)
}

func decodeEntry(value []byte) (piece string, line int) {
	number, size := binary.Uvarint(value)
	return string(value[max(size, 0):]), int(min(number, MaxPrefix))
}
