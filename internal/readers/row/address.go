package row

import (
	"encoding/binary"
	"net/netip"
	"strconv"
	"unsafe"
)

var (
	// octetTexts holds the one right spelling of each octet, right-aligned in a word.
	octetTexts = spellOctets()
	// octetShifts right-aligns an octet of each size, by multiplication. Impossible sizes give zero.
	octetShifts = [16]uint32{1: 1 << 24, 2: 1 << 16, 3: 1 << 8}
)

func spellOctets() (texts [256]uint32) {
	for octet := range texts {
		for _, char := range []byte(strconv.Itoa(octet)) {
			texts[octet] = texts[octet]>>8 | uint32(char)<<24
		}
	}
	return texts
}

// octet reads the first size bytes of text. Spelling the value again checks digits, range and leading zeros at once.
func octet(text uint32, size uint16) (value, bad uint32) {
	text *= octetShifts[size&15]
	value = text & 0x0f0f0f0f * (100<<16 | 10<<8 | 1) >> 24
	return value, text ^ octetTexts[value]
}

// octetSize relies on bit 4, which is set in digits and clear in a dot.
func octetSize(text uint32) uint16 {
	second := text >> 12 & 1
	return uint16(1 + second + second&(text>>20))
}

func (w *window) ipv4(at, size uint16) (address, bad uint32) {
	end := at + size
	bad = uint32(size) >> 4
	for range 3 {
		text := binary.LittleEndian.Uint32(w[at:])
		length := octetSize(text)
		value, wrong := octet(text, length)
		address = address<<8 | value
		bad |= wrong | uint32(w[at+length]^'.') | (text&0x10 ^ 0x10)
		at += length + 1
	}
	text := binary.LittleEndian.Uint32(w[at:])
	value, wrong := octet(text, end-at)
	return address<<8 | value, bad | wrong | (text&0x10 ^ 0x10)
}

// Addr reads an IP address, unmapped and without a zone. A missing value gives the zero Addr.
func (r *Row) Addr(c Column) netip.Addr {
	if address, bad := r.text.ipv4(r.span(c)); bad == 0 {
		var octets [4]byte
		binary.BigEndian.PutUint32(octets[:], address)
		return netip.AddrFrom4(octets)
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
