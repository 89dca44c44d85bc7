package row

import (
	"bytes"
	"math"
	"strings"
)

// Words is the keywords that a cell may hold, in any letter case.
type Words struct {
	names []string
	want  string
	// packed holds the names as pack gives them.
	packed []uint64
}

// NewWords lists keywords.
func NewWords(names ...string) *Words {
	words := &Words{names: names, want: "one of " + strings.Join(names, ", ")}
	for _, name := range names {
		words.packed = append(words.packed, pack(name))
	}
	return words
}

// pack right-aligns a text of up to 8 bytes in a machine word. A longer one gives zero.
func pack(text string) (word uint64) {
	if len(text) > 8 {
		return 0
	}
	for _, char := range []byte(text) {
		word = word>>8 | uint64(char)<<56
	}
	return word
}

// Word returns the position from 1 of the keyword that a cell holds, or 0 if the value is missing.
func (r *Row) Word(c Column, words *Words) int {
	if at, size := r.span(c); size-1 < 8 {
		cell := r.text.word(at) << (-size * 8 & 63)
		for i, word := range words.packed {
			if cell == word && int(size) == len(words.names[i]) {
				return i + 1
			}
		}
	}
	return r.spelledWord(c, words)
}

func (r *Row) spelledWord(c Column, words *Words) int {
	text := r.Text(c)
	if text == nil {
		return 0
	}
	position := words.find(text)
	if position == 0 {
		r.Fail(c, words.want)
	}
	return position
}

func (w *Words) find(text []byte) int {
	for i, name := range w.names {
		if len(text) == len(name) && bytes.EqualFold(text, []byte(name)) {
			return i + 1
		}
	}
	return 0
}

// KnownWord is Word for a cell that may hold other words too, which give 0.
func (r *Row) KnownWord(c Column, words *Words) int { return words.find(r.Cell(c)) }

// Truth reads true or false. A missing value is false.
func (r *Row) Truth(c Column) bool { return !r.Empty(c) && r.Word(c, truths)%2 == 1 }

// truths has the true ones at odd positions.
var truths = NewWords("true", "false", "1", "0", "yes", "no")

var (
	protocolNames   = NewWords("tcp", "udp", "icmp", "igmp", "gre", "esp", "ah", "icmpv6", "ipv6-icmp", "sctp")
	protocolNumbers = [...]uint8{0, 6, 17, 1, 2, 47, 50, 51, 58, 58, 132}
)

// Protocol reads the IANA number or the name of a protocol. A missing value is zero.
func (r *Row) Protocol(c Column) uint8 {
	if at, _ := r.span(c); r.text[at] > '9' {
		return protocolNumbers[r.Word(c, protocolNames)]
	}
	return uint8(r.Uint(c, math.MaxUint8))
}

// AnyProtocol is Protocol for programs that have a name for every protocol. One that is not known gives zero.
func (r *Row) AnyProtocol(c Column) uint8 {
	if at, _ := r.span(c); r.text[at] > '9' {
		return protocolNumbers[r.KnownWord(c, protocolNames)]
	}
	return r.Protocol(c)
}

// AppendName appends a field's name without case or punctuation, so that pkt-srcaddr, pkt_srcaddr and pktSrcAddr agree.
func AppendName(to, name []byte) []byte {
	for _, char := range name {
		if char-'0' <= 9 || (char|0x20)-'a' <= 'z'-'a' {
			to = append(to, char|0x20)
		}
	}
	return to
}
