package row

import (
	"encoding/binary"
	"math"
	"math/bits"
	"net/netip"
	"strconv"
	"unsafe"
)

// octet is one of the 256 right spellings of an octet, followed by a dot.
type octet struct {
	text, mask uint32
	value      uint64
}

// octets is indexed by octetPlace. Other places hold an octet that matches no text.
var octets = spellOctets()

// octetPlace packs the low halves of three characters, in which digits and the dot all differ.
func octetPlace(text uint32) uint32 {
	text &= 0x0f0f0f
	return (text | text>>12) & 0xfff
}

func spellOctets() (table [1 << 12]octet) {
	for place := range table {
		table[place].text = 1
	}
	for value := range uint32(256) {
		spelling := strconv.Itoa(int(value)) + "."
		unused := 8 * (4 - len(spelling))
		entry := octet{uint32(pack(spelling)>>32) >> unused, math.MaxUint32 >> unused, uint64(value)}
		for third := range uint32(16) { // after one digit, the third character belongs to the next octet
			table[octetPlace(entry.text|third<<16&^entry.mask)] = entry
		}
	}
	return table
}

func (w *window) quad(at uint16) uint32 { return binary.LittleEndian.Uint32(w[at:]) }

// punctuation has a bit for each byte of a word that lacks bit 4, as dots, spaces and quotes do and no digit does.
func punctuation(word uint64) uint64 { return ^word & (0x10 * eachByte) * (gather << 3) >> 56 }

// pastFirst is the offset that follows the first stop.
func pastFirst(stops uint64) uint16 { return uint16(bits.TrailingZeros64(stops|1<<63)) + 1 }

// ipv4 reads an address in its one right spelling, and the terminator; it returns their size. The last result is zero
// if that is what the text is. Since stops has the punctuation from at on, no octet has to wait for the one before.
func (w *window) ipv4(at uint16, stops uint64, terminator byte) (address uint32, size uint16, bad uint32) {
	first := w.quad(at)
	second := w.quad(at + pastFirst(stops))
	stops &= stops - 1
	third := w.quad(at + pastFirst(stops))
	stops &= stops - 1
	fourth := w.quad(at + pastFirst(stops))
	stops &= stops - 1
	fourth ^= ^fourth >> 4 & 0x01010101 * uint32(terminator^'.') // the terminator becomes a dot
	a := &octets[octetPlace(first)]
	b := &octets[octetPlace(second)]
	c := &octets[octetPlace(third)]
	d := &octets[octetPlace(fourth)]
	bad = (first&a.mask ^ a.text) | (second&b.mask ^ b.text) | (third&c.mask ^ c.text) | (fourth&d.mask ^ d.text)
	return uint32(a.value<<24 | b.value<<16 | c.value<<8 | d.value), pastFirst(stops), bad
}

func addrFrom(address uint32) netip.Addr {
	var parts [4]byte
	binary.BigEndian.PutUint32(parts[:], address)
	return netip.AddrFrom4(parts)
}

// Addr reads an IP address, unmapped and without a zone. A missing value gives the zero Addr.
func (r *Row) Addr(c Column) netip.Addr {
	at, size := r.span(c)
	stops := punctuation(r.text.word(at)) | punctuation(r.text.word(at+8))<<8
	if address, read, bad := r.text.ipv4(at, stops, r.text[at+size]&^0x10); bad == 0 && read == size+1 {
		return addrFrom(address)
	}
	return r.spelledAddr(c)
}

// WantAddress is the fault of a cell that must hold an address.
const WantAddress = "an IP address"

func (r *Row) spelledAddr(c Column) netip.Addr {
	text := r.Text(c)
	if text == nil {
		return netip.Addr{}
	}
	// A copy would cost an allocation for each IPv6 address. Nothing that refers to the text is kept.
	address, err := netip.ParseAddr(unsafe.String(&text[0], len(text))) //nolint:gosec // see above
	if err != nil {
		r.Fail(c, WantAddress)
	}
	return address.WithZone("").Unmap()
}
