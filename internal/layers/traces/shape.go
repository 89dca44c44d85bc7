package traces

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"unicode"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Kind is a span's part in a call. The values are OTLP's, and are stored.
type Kind uint8

// The kinds of span.
const (
	Unspecified Kind = iota
	Internal
	Server
	Client
	Producer
	Consumer
)

var kindNames = [...]string{"", "internal", "server", "client", "producer", "consumer"}

func (k Kind) String() string { return kindNames[k] }

// KindNamed reads a kind as any of the formats spells it.
func KindNamed(name string) Kind {
	name = strings.TrimPrefix(name, "SPAN_KIND_")
	for kind, known := range kindNames {
		if strings.EqualFold(name, known) {
			return Kind(kind)
		}
	}
	return Unspecified
}

// Flags are facts about a span. They are stored.
type Flags uint16

// The flags.
const (
	Failed Flags = 1 << iota
	// Shared marks the server's half of a span whose id is the client's.
	Shared
	// Link marks a stand-in for a span, put into the trace that the span links to as a child of the linked span.
	Link
	// Linked marks a span that has such stand-ins.
	Linked
	// Follows marks a span that its parent does not wait for.
	Follows
	// WeighsTrace says that the weight holds for the whole trace.
	WeighsTrace
	// Amends marks a stored span that adds to an earlier report of itself.
	Amends
	// Rejected marks an answer that puts the fault on the caller, such as a 4xx.
	Rejected
	// Refused and TimedOut say how a span failed.
	Refused
	TimedOut
	// Waits marks a span that is no call, but time spent on a connection.
	Waits
)

// kindBits is how many bits of its byte a stored kind takes. The flags that their own byte has no room for follow.
const kindBits = 3

// PeerKind says what a span's peer is. The values are stored.
type PeerKind uint8

// The kinds of peer.
const (
	ServicePeer PeerKind = iota
	HostPeer
	DatabasePeer
	QueuePeer
	ExternalPeer
	InternetPeer
	// PeerKinds is their number.
	PeerKinds
)

// Shape is what many spans have in common.
type Shape struct {
	Kind     Kind
	Flags    Flags
	PeerKind PeerKind
	// These follow from the context. They stand first because pairing reads little else.
	way  calls.Way
	role role
	// service is a hash of Service.
	service uint64
	// Weight is how many spans this one stands for after sampling. Zero means unknown.
	Weight float64
	// Endpoint is the route or method that a server served. Peer is the other end, or what a message passed through.
	Service, Name, Endpoint, Peer, Protocol string
	// Context is what the names depend on, as it is stored.
	Context string

	// The rest follows from those. Node and Called are the stored names of the service and the peer.
	Node, Called           string
	namespace, environment string
	resource, rpc          string
	// socket is Called without its route.
	socket string
}

func (s *Shape) is(flags Flags) bool { return s.Flags&flags != 0 }

func (s *Shape) join(other *Shape) Shape {
	named := s
	if cmp.Or(cmp.Compare(other.Peer, s.Peer), cmp.Compare(other.Context, s.Context)) > 0 {
		named = other
	}
	return Shape{
		Kind: max(s.Kind, other.Kind), Flags: s.Flags | other.Flags, PeerKind: max(s.PeerKind, other.PeerKind), Weight: max(s.Weight, other.Weight),
		Service: s.Service, Name: max(s.Name, other.Name), Endpoint: max(s.Endpoint, other.Endpoint),
		Peer: named.Peer, Context: named.Context, Protocol: max(s.Protocol, other.Protocol),
	}
}

// maxText is where a name is cut. Its length is stored in one byte.
const maxText = 200

// ErrDamaged means that stored spans cannot be read.
var ErrDamaged = errors.New("stored spans are damaged")

// Shapes numbers the distinct shapes. Its zero value is empty.
type Shapes struct {
	numbers map[string]uint32
	// keys holds the stored form of each shape in list.
	keys    []string
	list    []*Shape
	scratch []byte
}

// At returns the shape with this number, which must not be changed.
func (t *Shapes) At(number uint32) *Shape { return t.list[number] }

// Add returns the shape's number. A context that cannot be read is left out.
func (t *Shapes) Add(s Shape) uint32 {
	t.begin(s.Kind, s.Flags, s.PeerKind, s.Weight)
	for _, text := range [...]string{s.Service, s.Name, s.Endpoint, s.Peer, s.Protocol} {
		t.scratch = appendText(t.scratch, "", text)
	}
	t.scratch = append(t.scratch, s.Context...)
	if number, err := t.number(t.scratch); err == nil {
		return number
	}
	t.scratch = t.scratch[:len(t.scratch)-len(s.Context)]
	return t.finish()
}

const keyHead = 3 + 8

func (t *Shapes) begin(kind Kind, flags Flags, peer PeerKind, weight float64) {
	t.scratch = append(t.scratch[:0], byte(kind)|byte(flags>>8)<<kindBits, byte(flags), byte(peer))
	t.scratch = binary.LittleEndian.AppendUint64(t.scratch, math.Float64bits(weight))
}

func (t *Shapes) finish() uint32 {
	number, _ := t.number(t.scratch) // the key was just made
	return number
}

func appendText[T string | []byte](key []byte, prefix string, text T) []byte {
	if len(text) <= maxText && prefix == "" {
		return append(append(key, byte(len(text))), text...)
	}
	lengthAt := len(key)
	key = append(key, 0)
	key = append(key, prefix...)
	if limit := maxText - len(prefix); len(text) > limit {
		key = topology.AppendShortened(key, []byte(text), limit)
	} else {
		key = append(key, text...)
	}
	key[lengthAt] = byte(len(key) - lengthAt - 1)
	return key
}

func (t *Shapes) number(key []byte) (uint32, error) {
	if number, known := t.numbers[string(key)]; known {
		return number, nil
	}
	if len(key) < keyHead || Kind(key[0]%(1<<kindBits)) > Consumer || PeerKind(key[2]) >= PeerKinds {
		return 0, ErrDamaged
	}
	s := &Shape{
		Kind: Kind(key[0] % (1 << kindBits)), Flags: Flags(key[0]>>kindBits)<<8 | Flags(key[1]), PeerKind: PeerKind(key[2]),
		Weight: math.Float64frombits(binary.LittleEndian.Uint64(key[3:])),
	}
	kept := string(key)
	var err error
	if s.Context, err = readTexts(kept[keyHead:], &s.Service, &s.Name, &s.Endpoint, &s.Peer, &s.Protocol); err != nil {
		return 0, err
	}
	if err := s.readContext(); err != nil {
		return 0, err
	}
	if t.numbers == nil {
		t.numbers = map[string]uint32{}
	}
	number := uint32(len(t.list))
	t.numbers[kept] = number
	t.keys = append(t.keys, kept)
	t.list = append(t.list, s)
	return number, nil
}

// readTexts undoes appendText for each, and returns what is left.
func readTexts(rest string, texts ...*string) (string, error) {
	for _, text := range texts {
		if len(rest) == 0 || int(rest[0]) >= len(rest) {
			return "", ErrDamaged
		}
		*text = printable(rest[1 : 1+int(rest[0])])
		rest = rest[1+int(rest[0]):]
	}
	return rest, nil
}

// printable never makes text longer, so that a shape which is stored again is not cut again.
func printable(text string) string {
	return strings.Map(func(char rune) rune {
		if unicode.IsControl(char) || char == unicode.ReplacementChar {
			return '?'
		}
		return char
	}, strings.Trim(text, " \t\r\n\x00"))
}

// Len is how many shapes there are.
func (t *Shapes) Len() int { return len(t.list) }
