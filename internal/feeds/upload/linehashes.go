package upload

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/zeebo/xxh3"
)

const (
	// hashSize is the bytes that the server keeps for each line. Where two inputs part, the first line that differs
	// passes for the other's once in 65,536 times.
	hashSize = 2
	// anyHash stands where a piece has let a line hash go.
	anyHash = 0
	// headerHash stands for any header or comment.
	headerHash = 1
	// longestLine is over the readers' limit, so the rest of a longer line does not matter.
	longestLine = 64 << 10
	// runLength is how many line hashes in a row identify lines by themselves.
	runLength = 4
)

// lineHashes has a short hash of each line of a piece. It is stored, so the hashes must never change.
type lineHashes []byte

func hashOf(line []byte) uint16 { return max(uint16(xxh3.Hash(clipped(line))), headerHash+1) }

func clipped(line []byte) []byte { return line[:min(len(line), longestLine)] }

func (m lineHashes) lines() int { return len(m) / hashSize }

func (m lineHashes) at(line int) uint16 { return binary.BigEndian.Uint16(m[line*hashSize:]) }

// run returns the runLength line hashes from a line on, as one number.
func (m lineHashes) run(line int) uint64 { return binary.BigEndian.Uint64(m[line*hashSize:]) }

// records counts the lines that are no headers.
func (m lineHashes) records() (count uint64) {
	for line := range m.lines() {
		if m.at(line) != headerHash {
			count++
		}
	}
	return count
}

// chain is a hash of all the lines so far, whatever their line endings. It is stored, so it must never change.
type chain xxh3.Uint128

func (c chain) after(line []byte) chain {
	hash := xxh3.Hash128Seed(clipped(line), c.Lo)
	return chain{Lo: hash.Lo, Hi: hash.Hi ^ bits.RotateLeft64(c.Hi, 1)}
}

// short is what a piece of format 1 keeps for a line.
func (c chain) short() uint16 { return max(uint16(c.Lo), anyHash+1) }

func nameOf(hash xxh3.Uint128) string { return fmt.Sprintf("%x", hash.Bytes()) }
