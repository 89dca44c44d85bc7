//go:build linux

package probe

import (
	"encoding/binary"
	"net/netip"
	"slices"
)

// The TCP flags.
const syn, rst, ack = 0x02, 0x04, 0x10

// The IANA numbers of IPv6's extension headers.
const hopByHop, routing, fragmentHeader, authentication, destinationOptions = 0, 43, 44, 51, 60

func words(values ...int) (bytes []byte) {
	for _, value := range values {
		bytes = binary.BigEndian.AppendUint16(bytes, uint16(value))
	}
	return bytes
}

func ends(from, to string) []byte {
	return slices.Concat(netip.MustParseAddr(from).AsSlice(), netip.MustParseAddr(to).AsSlice())
}

// ethernet takes the frame's type, or the words of its tags and then its type.
func ethernet(packet []byte, types ...int) []byte {
	return slices.Concat([]byte{2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2}, words(types...), packet)
}

func ipv4(from, to string, protocol, fragment int, options, body []byte) []byte {
	header := 20 + len(options)
	return slices.Concat(words(0x4000|header/4<<8, header+len(body), 77, fragment, 64<<8|protocol, 0), ends(from, to), options, body)
}

func ipv6(next int, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return slices.Concat(words(0x6000, 0, len(body), next<<8|64), ends("fd00::1", "fd00::2"), body)
}

// extension is a header of the given size, whose length field is as its kind defines it.
func extension(next, length, size int) []byte {
	return append(words(next<<8|length), make([]byte, size-2)...)
}

func tcp(from, to, flags, payload int) []byte {
	return append(words(from, to, 0, 0, 0, 0, 8<<12|flags, 0, 0, 0), make([]byte, 12+payload)...)
}

func udp(from, to, payload int) []byte {
	return append(words(from, to, 8+payload, 0), make([]byte, payload)...)
}
