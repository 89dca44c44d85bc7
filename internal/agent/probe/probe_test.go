//go:build linux

package probe

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/agent/ledger"
	"github.com/svcmap/svcmap/test/capture/lab"
)

func TestTheObjectWasCompiledFromTheSource(t *testing.T) {
	source, err := os.ReadFile("bpf/count.c")
	require.NoError(t, err)
	hash := sha256.Sum256(source)
	assert.True(t, strings.Contains(string(object), hex.EncodeToString(hash[:])), "run go generate ./internal/agent/probe")
}

// rig is a probe in a namespace of its own.
type rig struct {
	*Probe
	machine *lab.Machine
}

func newRig(t *testing.T, connections int) rig {
	m := lab.New(t)
	p := lab.Must(m, func() (*Probe, error) { return Load(connections) })
	t.Cleanup(p.Close)
	return rig{p, m}
}

// feed runs a program on a frame, which must pass on as it was.
func (r rig) feed(t require.TestingT, program string, frame []byte, segmentSize uint32) {
	var context [48]uint32 // struct __sk_buff
	context[44] = segmentSize
	options := ebpf.RunOptions{Data: frame, DataOut: make([]byte, len(frame)), Context: context}
	verdict, err := lab.On(r.machine, func() (uint32, error) { return r.kernel.Programs[program].Run(&options) })
	require.NoError(t, err)
	require.EqualValues(t, -1, int32(verdict))
	require.Equal(t, frame, options.DataOut)
}

// read describes each direction that has traffic.
func (r rig) read(t require.TestingT) (lines []string) {
	return r.readAfter(t, 0)
}

// readAfter reads as if the kernel's connections were all so old.
func (r rig) readAfter(t require.TestingT, age time.Duration) (lines []string) {
	var began int64
	require.NoError(t, r.each(func(_ *key, c *connection) error {
		began = max(began, int64(c.BeganNS))
		return nil
	}))
	sightings, err := r.readAt(time.Now(), began+int64(age))
	require.NoError(t, err)
	for _, s := range sightings {
		for i, sent := range s.Sent {
			if sent.Packets > 0 {
				notes := map[bool]string{true: " opened"}[sent.Opened] + [...]string{ledger.Refused: " refused", ledger.TimedOut: " timed out"}[s.Failure]
				lines = append(lines, fmt.Sprintf("%d %s>%s %dp %dB%s", s.Protocol, s.Ends[i], s.Ends[1-i], sent.Packets, sent.Bytes, notes))
			}
		}
	}
	return lines
}

func TestHeadersAreFoundAndCountedAsOnTheWire(t *testing.T) {
	const v4, v6, tag, outerTag = 0x0800, 0x86dd, 0x8100, 0x88a8
	over4 := func(protocol, fragment int, body []byte) []byte {
		return ipv4("10.0.0.1", "10.0.0.2", protocol, fragment, nil, body)
	}
	datagram := over4(17, 0, udp(9, 53, 2))
	const one4, tcp4, udp6 = "17 10.0.0.1:9>10.0.0.2:53 ", "6 10.0.0.1:9>10.0.0.2:80 ", "17 [fd00::1]:9>[fd00::2]:53 "
	unsized := over4(6, 0, tcp(9, 80, ack, 3000))
	unsized[2] = 0
	unsized[3] = 0

	r := newRig(t, 100)
	for name, c := range map[string]struct {
		frames      [][]byte
		segmentSize uint32
		want        string
		unreadable  uint64
	}{
		"padding":  {frames: [][]byte{append(ethernet(datagram, v4), make([]byte, 16)...)}, want: one4 + "1p 30B"},
		"a tag":    {frames: [][]byte{ethernet(datagram, tag, 5, v4)}, want: one4 + "1p 30B"},
		"two tags": {frames: [][]byte{ethernet(datagram, outerTag, 5, tag, 6, v4)}, want: one4 + "1p 30B"},
		"options":  {frames: [][]byte{ethernet(ipv4("10.0.0.1", "10.0.0.2", 17, 0, make([]byte, 8), udp(9, 53, 2)), v4)}, want: one4 + "1p 38B"},
		"extension headers": {want: udp6 + "1p 122B", frames: [][]byte{ethernet(ipv6(hopByHop,
			extension(routing, 0, 8), extension(authentication, 2, 24), extension(destinationOptions, 4, 24), extension(17, 1, 16), udp(9, 53, 2)), v6)}},
		"IPv4 fragments": {want: one4 + "2p 64B", frames: [][]byte{
			ethernet(over4(17, 0x2000, udp(9, 53, 8)), v4), ethernet(over4(17, 2, words(1, 2, 3, 4)), v4),
		}},
		"IPv6 fragments": {want: udp6 + "2p 120B", frames: [][]byte{
			ethernet(ipv6(fragmentHeader, words(17<<8, 1, 0, 5), udp(9, 53, 8)), v6), ethernet(ipv6(fragmentHeader, words(17<<8, 16, 0, 5), words(1, 2, 3, 4)), v6),
		}},
		"offloaded TCP":      {frames: [][]byte{ethernet(over4(6, 0, tcp(9, 80, ack, 2500)), v4)}, segmentSize: 1000, want: tcp4 + "3p 2656B"},
		"offloaded, no size": {frames: [][]byte{ethernet(unsized, v4)}, segmentSize: 1000, want: tcp4 + "3p 3156B"},
		"offloaded UDP":      {frames: [][]byte{ethernet(ipv6(17, udp(9, 53, 2000)), v6)}, segmentSize: 1000, want: udp6 + "2p 2096B"},
		"a stray fragment":   {frames: [][]byte{ethernet(ipv6(fragmentHeader, words(17<<8, 16, 0, 6), words(1, 2, 3, 4)), v6)}, unreadable: 1},
		"a cut header":       {frames: [][]byte{ethernet(over4(6, 0, words(9, 80)), v4)}, unreadable: 1},
		"no calls": {frames: [][]byte{
			ethernet(over4(1, 0, udp(9, 53, 2)), v4), ethernet(datagram, 0x0806),
			ethernet(ipv4("10.0.0.1", "224.0.0.251", 17, 0, nil, udp(9, 53, 2)), v4), ethernet(ipv4("0.0.0.0", "255.255.255.255", 17, 0, nil, udp(68, 67, 2)), v4),
			ethernet(ipv4("10.0.0.1", "10.0.0.1", 17, 0, nil, udp(9, 9, 2)), v4),
		}},
		"loopback": {
			frames: [][]byte{ethernet(ipv4("127.0.0.1", "127.0.0.2", 17, 0, nil, udp(9, 53, 2)), v4)},
			want:   "17 127.0.0.1:9>127.0.0.2:53 1p 30B",
		},
		"one address": {
			frames: [][]byte{ethernet(ipv4("10.0.0.1", "10.0.0.1", 17, 0, nil, udp(9, 53, 2)), v4)},
			want:   "17 10.0.0.1:9>10.0.0.1:53 1p 30B",
		},
	} {
		// The bare program finds the IP header whatever is before it.
		for _, program := range []string{"ethernet_in", "bare_out"} {
			if program == "bare_out" && name == "offloaded, no size" {
				continue // the size of the frame stands in, and this one is not bare
			}
			before, err := r.Misses()
			require.NoError(t, err)
			for _, frame := range c.frames {
				r.feed(t, program, frame, c.segmentSize)
			}
			assert.Equal(t, c.want, strings.Join(r.read(t), "\n"), "%s, %s", name, program)
			after, err := r.Misses()
			require.NoError(t, err)
			assert.Equal(t, c.unreadable, after.Unreadable-before.Unreadable, name)
			assert.Empty(t, r.read(t), name)
			assert.Zero(t, r.Connections(), name)
		}
	}
}

func segment(fromCaller bool, flags int) []byte {
	if fromCaller {
		return ethernet(ipv4("10.0.0.2", "10.0.0.1", 6, 0, nil, tcp(9, 80, flags, 0)), 0x0800)
	}
	return ethernet(ipv4("10.0.0.1", "10.0.0.2", 6, 0, nil, tcp(80, 9, flags, 0)), 0x0800)
}

func TestAHandshakeWaitsForItsOutcome(t *testing.T) {
	r := newRig(t, 100)
	r.feed(t, "ethernet_in", segment(true, syn), 0)
	assert.Empty(t, r.read(t))
	r.feed(t, "ethernet_in", segment(false, syn|ack), 0)
	assert.Equal(t, []string{"6 10.0.0.1:80>10.0.0.2:9 1p 52B", "6 10.0.0.2:9>10.0.0.1:80 1p 52B opened"}, r.read(t))
	assert.Empty(t, r.read(t))

	r.feed(t, "ethernet_in", segment(true, syn), 0)
	r.feed(t, "ethernet_in", segment(false, rst|ack), 0)
	assert.Contains(t, r.read(t), "6 10.0.0.2:9>10.0.0.1:80 1p 52B opened refused")
	assert.Empty(t, r.read(t))
}

func TestAHandshakeTimesOutWhileItIsStillRepeated(t *testing.T) {
	r := newRig(t, 100)
	r.feed(t, "ethernet_in", segment(true, syn), 0)
	assert.Empty(t, r.read(t))
	assert.Empty(t, r.readAfter(t, handshakePatience-1), "it is idle, but young")
	r.feed(t, "ethernet_in", segment(true, syn), 0)
	assert.Equal(t, []string{"6 10.0.0.2:9>10.0.0.1:80 2p 104B opened timed out"}, r.readAfter(t, handshakePatience))
	assert.Empty(t, r.readAfter(t, handshakePatience))
	assert.Zero(t, r.Connections())
}

func TestAFullTableCountsWhatItMissesAndRecovers(t *testing.T) {
	r := newRig(t, 3)
	for round := range uint64(2) {
		for port := range 5 {
			r.feed(t, "ethernet_in", ethernet(ipv6(17, udp(9, 1+port, 0)), 0x86dd), 0)
		}
		assert.Len(t, r.read(t), 3)
		assert.Empty(t, r.read(t))
		misses, err := r.Misses()
		require.NoError(t, err)
		assert.Equal(t, Misses{TableFull: 2 + 2*round}, misses)
	}
}

func TestAnyPacketPassesUnchangedAndCountsAtMostOnce(t *testing.T) {
	r := newRig(t, 100)
	rapid.Check(t, func(t *rapid.T) {
		frame := rapid.SampledFrom([][]byte{segment(true, ack), ethernet(ipv6(hopByHop, extension(6, 0, 8), tcp(9, 80, ack, 9)), 0x86dd)}).Draw(t, "frame")
		frame = append([]byte{}, frame...)
		for at, value := range rapid.MapOfN(rapid.IntRange(14, len(frame)-1), rapid.Byte(), 0, 8).Draw(t, "damage") {
			frame[at] = value
		}
		r.feed(t, "ethernet_out", frame, 0)
		assert.LessOrEqual(t, len(append(r.read(t), r.read(t)...)), 1)
	})
}

func TestEndsAreOrderedAsTheLedgerOrdersThem(t *testing.T) {
	r := newRig(t, 100)
	// The kernel compares addresses as little-endian words, which puts these the other way round.
	r.feed(t, "ethernet_in", ethernet(ipv4("10.0.1.1", "10.0.0.2", 17, 0, nil, udp(9, 53, 0)), 0x0800), 0)
	sightings, err := r.Read()
	require.NoError(t, err)
	tuple, sender := ledger.NewTuple(ledger.UDP, netip.MustParseAddrPort("10.0.1.1:9"), netip.MustParseAddrPort("10.0.0.2:53"))
	require.Len(t, sightings, 1)
	assert.Equal(t, tuple, sightings[0].Tuple)
	assert.Equal(t, ledger.Sent{Counts: ledger.Counts{Bytes: 28, Packets: 1}, First: true, ArrivedOn: 1}, sightings[0].Sent[sender])
}
